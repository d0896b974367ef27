#pragma once

#include <algorithm>

#include "kernels/kernels.h"

namespace posenc::detail {

inline constexpr int64_t kTileFloats = 2048;
inline constexpr int64_t kMaxTileRows = 32;

constexpr int64_t whole_lines(int64_t floats) { return (floats + 15) / 16 * 16; }

// How many rows of this many floats a tile takes at once.
constexpr int64_t rows_per_tile(int64_t floats, int64_t capacity = kTileFloats) {
  return std::clamp<int64_t>(capacity / whole_lines(floats), 1, kMaxTileRows);
}

// Below this size, the next layer loses more by missing the cache than streaming stores save.
inline bool worth_streaming(const Tensor& out) { return out.payload() >= int64_t{16} << 20; }

// out = scale * from. Values that need no arithmetic keep their bits.
inline void convert_rows(Target target, const Rows& from, const Rows& to, int64_t count, int64_t width, float scale = 1) {
  if (from.type == to.type && scale == 1) return copy_rows(target, {from, to, count, width * size_of(to.type)});
  mix_rows(target, {.x = from, .out = to, .count = count, .width = width, .scale = scale});
}

// A worker's way to stream: a kernel writes up to a tile of values into the buffer, and send() moves them out.
// So no row loop has a streaming twin, and no output needs alignment.
class Outlet {
 public:
  explicit Outlet(Target target) : target_(target) {}
  Outlet(const Outlet&) = delete;
  Outlet& operator=(const Outlet&) = delete;
  ~Outlet() {
    if (used_) copy_rows(target_, {{}, {}, 0, 0, true});
  }

  Rows buffer(DType type, int64_t width) { return {buffer_, width * size_of(type), type}; }

  void send(const Rows& from, const Rows& to, int64_t count, int64_t width) {
    used_ = true;
    copy_rows(target_, {from, to, count, width * size_of(to.type), true});
  }

 private:
  alignas(64) char buffer_[kTileFloats * sizeof(float)];
  Target target_;
  bool used_ = false;
};

}  // namespace posenc::detail
