#pragma once

#include <cstdint>

#include "posenc/view.h"

namespace posenc {

inline constexpr int64_t kMaxPosition = (int64_t{1} << 31) - 1;  // of an integer position, either sign
inline constexpr int kMaxAxes = 8;

// Where each token stands. Arrays are borrowed, and hold int32, int64, float or double.
class Positions {
 public:
  enum class Kind : int32_t { starting_at, constant, of, axes };

  // first, first + 1, ... in every sequence.
  static Positions starting_at(int64_t first) { return {Kind::starting_at, first, {}}; }
  static Positions constant(int64_t position) { return {Kind::constant, position, {}}; }
  // [tokens], shared by the batch, or [batch, tokens].
  static Positions of(const View& values) { return {Kind::of, 0, values}; }
  // [axes, batch or 1, tokens], for images and video.
  static Positions axes(const View& values) { return {Kind::axes, 0, values}; }

  Kind kind() const { return kind_; }
  int64_t first() const { return first_; }
  const View& values() const { return values_; }

 private:
  Positions(Kind kind, int64_t first, const View& values) : kind_(kind), first_(first), values_(values) {}

  Kind kind_;
  int64_t first_;
  View values_;
};

}  // namespace posenc
