#pragma once

#include <cstdint>
#include <type_traits>
#include <utility>

#include "posenc/view.h"

namespace posenc {

inline constexpr int64_t kMaxPosition = (int64_t{1} << 31) - 1;  // of an integer position, either sign
inline constexpr int kMaxAxes = 8;

namespace detail {
// Whether T's arithmetic is that of a real number. It covers half-precision types and wrappers, unlike
// is_floating_point.
template <class T, class = void>
struct IsReal : std::false_type {};
template <class T>
struct IsReal<
    T, std::enable_if_t<!std::is_integral_v<T> && !std::is_enum_v<T> && std::is_constructible_v<double, const T&>,
                        std::void_t<decltype(+std::declval<const T&>())>>>
    : std::bool_constant<!std::is_integral_v<decltype(+std::declval<const T&>())>> {};
}  // namespace detail

// Where each token stands. Arrays are borrowed, and hold int32, int64, float or double.
class Positions {
 public:
  enum class Kind : int32_t { starting_at, constant, of, axes };

  // first, first + 1, ... in every sequence.
  static Positions starting_at(int64_t first) { return {Kind::starting_at, first, {}}; }
  static Positions constant(int64_t position) { return {Kind::constant, position, {}}; }
  // The same for a real number, which gives the bits that it does in an array.
  template <class Real, std::enable_if_t<detail::IsReal<Real>::value, int> = 0>
  static Positions starting_at(const Real& first) {
    return real(Kind::starting_at, static_cast<double>(first));
  }
  template <class Real, std::enable_if_t<detail::IsReal<Real>::value, int> = 0>
  static Positions constant(const Real& position) {
    return real(Kind::constant, static_cast<double>(position));
  }
  // [tokens], shared by the batch, or [batch, tokens].
  static Positions of(const View& values) { return {Kind::of, 0, values}; }
  // [axes, batch or 1, tokens], for images and video.
  static Positions axes(const View& values) { return {Kind::axes, 0, values}; }

  Kind kind() const { return kind_; }
  int64_t first() const { return first_; }
  bool first_is_real() const { return is_real_; }
  double fraction() const { return fraction_; }  // what a real first position has beyond first()
  const View& values() const& { return values_; }
  View values() const&& { return values_; }

 private:
  Positions(Kind kind, int64_t first, const View& values) : kind_(kind), first_(first), values_(values) {}

  static Positions real(Kind kind, double first) {
    // A number that int64 cannot hold, NaN included, stays in the fraction, where the call refuses it.
    Positions made(kind, first > -0x1p63 && first < 0x1p63 ? static_cast<int64_t>(first) : 0, {});
    made.is_real_ = true;
    made.fraction_ = first - static_cast<double>(made.first_);
    return made;
  }

  Kind kind_;
  bool is_real_ = false;
  int64_t first_;
  double fraction_ = 0;
  View values_;
};

}  // namespace posenc
