#pragma once

#include <cstdint>
#include <type_traits>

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
  // The same for a real number. One that is whole is an integer position.
  template <class Real, std::enable_if_t<std::is_floating_point_v<Real>, int> = 0>
  static Positions starting_at(Real first) {
    return real(Kind::starting_at, static_cast<double>(first));
  }
  template <class Real, std::enable_if_t<std::is_floating_point_v<Real>, int> = 0>
  static Positions constant(Real position) {
    return real(Kind::constant, static_cast<double>(position));
  }
  // [tokens], shared by the batch, or [batch, tokens].
  static Positions of(const View& values) { return {Kind::of, 0, values}; }
  // [axes, batch or 1, tokens], for images and video.
  static Positions axes(const View& values) { return {Kind::axes, 0, values}; }

  Kind kind() const { return kind_; }
  int64_t first() const { return first_; }
  double fraction() const { return fraction_; }  // what a real first position has beyond first()
  const View& values() const& { return values_; }
  View values() const&& { return values_; }

 private:
  Positions(Kind kind, int64_t first, const View& values) : kind_(kind), first_(first), values_(values) {}

  static Positions real(Kind kind, double first) {
    // A number that int64 cannot hold, NaN included, stays in the fraction, where the call refuses it.
    Positions made(kind, first > -0x1p63 && first < 0x1p63 ? static_cast<int64_t>(first) : 0, {});
    made.fraction_ = first - static_cast<double>(made.first_);
    return made;
  }

  Kind kind_;
  int64_t first_;
  double fraction_ = 0;
  View values_;
};

}  // namespace posenc
