#pragma once

// Small f32 buffers on the stack, sized to stay in the first cache.

#include <algorithm>

#include "core/rounding.h"
#include "kernels/kernel.h"

namespace posenc::detail {

inline constexpr int64_t kTileFloats = 2048;  // 8 KiB: a quarter of the smallest first cache, and of a call's stack
inline constexpr int64_t kMaxTileRows = 32;   // enough to make a kernel's call cheap beside its work

inline constexpr int64_t kLineFloats = kLineBytes / sizeof(float);

// So many floats, padded to whole cache lines.
constexpr int64_t whole_lines(int64_t floats) { return round_up(floats, kLineFloats); }

// How many rows of this many floats a tile takes at once.
constexpr int64_t rows_per_tile(int64_t floats, int64_t capacity = kTileFloats, int64_t most = kMaxTileRows) {
  return std::clamp<int64_t>(capacity / whole_lines(floats), 1, most);
}

// The phasors of a few tokens, kept for as long as they are asked for.
template <int64_t kFloats>
class PhasorCache {
 public:
  struct Key {
    Tokens tokens;
    int64_t column;  // the first pair or channel, where a row is wider than the cache
    float scale = 1;

    bool operator==(const Key&) const = default;
  };

  // Calls fill(floats), unless they hold this key's already.
  template <class Fill>
  float* get(const Key& key, const Fill& fill) {
    if (key != key_) {
      key_ = key;
      fill(floats_);
    }
    return floats_;
  }

  float* floats() { return floats_; }

 private:
  Key key_{.tokens = {0, 0, 0}, .column = 0};
  alignas(kLineBytes) float floats_[kFloats];
};

}  // namespace posenc::detail
