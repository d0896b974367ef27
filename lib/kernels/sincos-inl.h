// cos and sin of a phase that is a 32-bit fraction of a turn.

#if defined(POSENC_SINCOS_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef POSENC_SINCOS_INL_H
#undef POSENC_SINCOS_INL_H
#else
#define POSENC_SINCOS_INL_H
#endif

#include "kernels/lanes-inl.h"

HWY_BEFORE_NAMESPACE();
namespace posenc::detail::HWY_NAMESPACE {

// From tools/sincos_coefficients.py. The error must stay under 2^-23 less the phase's own 1.8e-9;
// `posenc verify --exhaustive` tries every phase, and docs/accuracy.md has the worst.
constexpr float kSin[] = {0.785398126F, -0.0807451308F, 0.00248937076F, -3.55794145e-05F};  // within 5.0e-09
constexpr float kCos[] = {-0.308424503F, 0.0158504378F, -0.000319186889F};                  // within 3.3e-08

HWY_INLINE VF quadratic(VF x, const float* c) {
  const Floats d;
  return hn::MulAdd(hn::MulAdd(hn::Set(d, c[2]), x, hn::Set(d, c[1])), x, hn::Set(d, c[0]));
}

HWY_INLINE Pair cos_sin(VU phase) {
  const Floats d;
  // The low 30 bits, signed, are the distance to the nearest quarter turn: u * pi/4, with u in [-1, 1).
  const VF u = hn::Mul(hn::ConvertTo(d, hn::BitCast(Ints(), hn::ShiftLeft<2>(phase))), hn::Set(d, 0x1p-31F));
  const VF u2 = hn::Mul(u, u);
  const VF sin = hn::Mul(u, hn::MulAdd(u2, quadratic(u2, kSin + 1), hn::Set(d, kSin[0])));
  const VF cos = hn::MulAdd(u2, quadratic(u2, kCos), hn::Set(d, 1.0F));

  // The top two bits of `quarters` count that quarter turn: an odd count swaps the two, and the count sets the signs.
  const VU quarters = hn::Add(phase, hn::Set(Words(), 1U << 29));
  const VF half_turn = hn::BitCast(d, quarters);
  const VF odd = hn::BitCast(d, hn::Add(quarters, quarters));
  const VF sign = hn::SignBit(d);
  return {hn::Xor(hn::IfNegativeThenElse(odd, sin, cos), hn::And(hn::Xor(half_turn, odd), sign)),
          hn::Xor(hn::IfNegativeThenElse(odd, cos, sin), hn::And(half_turn, sign))};
}

}  // namespace posenc::detail::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
