// int8 weights, which are only read. The caller applies their scale.

#if defined(POSENC_CODECS_I8_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef POSENC_CODECS_I8_INL_H
#undef POSENC_CODECS_I8_INL_H
#else
#define POSENC_CODECS_I8_INL_H
#endif

#include "kernels/codecs/codec-inl.h"

HWY_BEFORE_NAMESPACE();
namespace posenc::detail::HWY_NAMESPACE {

template <>
struct Codec<int8_t> : LaneCodec<int8_t, int8_t> {
  static HWY_INLINE VF widen(hn::Vec<Lanes> v) { return hn::ConvertTo(Floats(), hn::PromoteTo(Ints(), v)); }
};

}  // namespace posenc::detail::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
