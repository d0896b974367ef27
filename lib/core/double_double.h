#pragma once

#include <cmath>
#include <numbers>

namespace posenc::detail {

// A real number as the sum of two doubles, good to about 100 bits. It stands in for long double, which is plain
// double on some platforms.
struct DoubleDouble {
  constexpr DoubleDouble(double high = 0, double low = 0) : hi(high), lo(low) {}

  double hi;
  double lo;
};

inline constexpr DoubleDouble kTwoPi{0x1.921fb54442d18p+2, 0x1.1a62633145c07p-52};

inline DoubleDouble exact_sum(double a, double b) {
  const double sum = a + b;
  const double b_part = sum - a;
  return {sum, (a - (sum - b_part)) + (b - b_part)};
}

inline DoubleDouble operator-(DoubleDouble a) { return {-a.hi, -a.lo}; }

inline DoubleDouble operator+(DoubleDouble a, DoubleDouble b) {
  const DoubleDouble sum = exact_sum(a.hi, b.hi);
  return exact_sum(sum.hi, sum.lo + (a.lo + b.lo));
}

inline DoubleDouble operator-(DoubleDouble a, DoubleDouble b) { return a + -b; }

inline DoubleDouble operator*(DoubleDouble a, DoubleDouble b) {
  const double product = a.hi * b.hi;
  return exact_sum(product, std::fma(a.hi, b.hi, -product) + (a.hi * b.lo + a.lo * b.hi));
}

inline DoubleDouble operator/(DoubleDouble a, DoubleDouble b) {
  const double quotient = a.hi / b.hi;
  return exact_sum(quotient, (a - b * quotient).hi / b.hi);
}

inline bool operator<(DoubleDouble a, DoubleDouble b) { return a.hi < b.hi || (a.hi == b.hi && a.lo < b.lo); }

inline DoubleDouble floor(DoubleDouble a) {
  const double whole = std::floor(a.hi);
  return whole == a.hi ? exact_sum(whole, std::floor(a.lo)) : whole;
}

// e^x = 2^k * (e^r)^16, with r small enough for a short Taylor series.
inline DoubleDouble exp(DoubleDouble x) {
  if (!(std::abs(x.hi) < 700)) return std::exp(x.hi);  // NaN, or near the ends of double's range
  constexpr DoubleDouble kLn2{std::numbers::ln2, 0x1.abc9e3b39803fp-56};
  const double k = std::round(x.hi / kLn2.hi);
  const DoubleDouble r = (x - kLn2 * k) * 0x1p-4;
  // |r| <= ln(2) / 32, so the terms after the 12th are below 2^-104.
  DoubleDouble sum = 1;
  double factorial = 1;  // Horner's rule on 12! * e^r has integer coefficients
  for (int n = 12; n >= 1; --n) sum = sum * r + (factorial *= n);
  sum = sum / factorial;
  for (int i = 0; i < 4; ++i) sum = sum * sum;
  return {std::ldexp(sum.hi, static_cast<int>(k)), std::ldexp(sum.lo, static_cast<int>(k))};
}

// One Newton step from the double's logarithm.
inline DoubleDouble log(DoubleDouble x) {
  const double guess = std::log(x.hi);
  return DoubleDouble(guess) + (x * exp(DoubleDouble(-guess)) - 1);
}

}  // namespace posenc::detail
