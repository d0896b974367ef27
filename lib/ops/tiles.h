#pragma once

#include <algorithm>

#include "kernels/kernels.h"

namespace posenc::detail {

inline constexpr int64_t kTileFloats = 2048;
inline constexpr int64_t kMaxTileRows = 32;

constexpr int64_t whole_lines(int64_t floats) { return (floats + 15) / 16 * 16; }

// How many rows of this many floats a tile takes at once.
constexpr int64_t rows_per_tile(int64_t floats, int64_t capacity = kTileFloats, int64_t most = kMaxTileRows) {
  return std::clamp<int64_t>(capacity / whole_lines(floats), 1, most);
}

// For tensors that come from a cache, the hardware's own prefetcher does better.
inline bool worth_prefetching(const Tensor& tensor) { return tensor.bytes >= int64_t{16} << 20; }
inline constexpr int64_t kLookahead = 4096;  // bytes

// Marks an output for streaming stores if it is aligned for them, and so large that the next layer would miss the
// cache anyway. `run` divides the width of every run of channels that a kernel will write.
inline void stream_if_large(Tensor& out, int64_t run) {
  constexpr int64_t kBytes = int64_t{16} << 20;
  if (out.bytes < kBytes || out.payload() < kBytes) return;
  const int64_t steps = out.stride[0] | out.stride[1] | out.stride[2] | run * size_of(out.type);
  out.streaming = (reinterpret_cast<uintptr_t>(out.data) | static_cast<uintptr_t>(steps)) % 16 == 0;
}

// out = scale * from. Values that need no arithmetic keep their bits.
inline void convert_rows(Target target, const Rows& from, const Rows& to, int64_t count, int64_t width,
                         float scale = 1) {
  if (from.type == to.type && scale == 1) return copy_rows(target, {from, to, count, width * size_of(to.type)});
  mix_rows(target, {.x = from, .out = to, .count = count, .width = width, .scale = scale});
}

}  // namespace posenc::detail
