// IEEE binary16.

#if defined(POSENC_CODECS_F16_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef POSENC_CODECS_F16_INL_H
#undef POSENC_CODECS_F16_INL_H
#else
#define POSENC_CODECS_F16_INL_H
#endif

#include "kernels/codecs/codec-inl.h"

HWY_BEFORE_NAMESPACE();
namespace posenc::detail::HWY_NAMESPACE {

template <>
struct Codec<f16> : LaneCodec<f16, uint16_t> {
  using Halves = hn::Rebind<hwy::float16_t, Floats>;

  static HWY_INLINE VF widen(hn::Vec<Lanes> v) {
    const VF wide = hn::PromoteTo(Floats(), hn::BitCast(Halves(), v));
    if constexpr (HWY_TARGET != HWY_SSE2) return wide;
    // Highway's emulated f16 reads infinity and NaN as numbers from 2^16 up.
    const auto special = hn::Ge(hn::Abs(wide), hn::Set(Floats(), 0x1p16F));
    return hn::Or(wide, hn::IfThenElseZero(special, hn::Inf(Floats())));
  }
  static HWY_INLINE hn::Vec<Lanes> narrow(VF v) { return hn::BitCast(Lanes(), hn::DemoteTo(Halves(), v)); }
};

}  // namespace posenc::detail::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
