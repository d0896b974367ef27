// IEEE binary32.

#if defined(POSENC_CODECS_F32_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef POSENC_CODECS_F32_INL_H
#undef POSENC_CODECS_F32_INL_H
#else
#define POSENC_CODECS_F32_INL_H
#endif

#include "kernels/codecs/codec-inl.h"

HWY_BEFORE_NAMESPACE();
namespace posenc::detail::HWY_NAMESPACE {

template <>
struct Codec<float> : LaneCodec<float, float> {
  static HWY_INLINE VF widen(VF v) { return v; }
  static HWY_INLINE VF narrow(VF v) { return v; }
};

}  // namespace posenc::detail::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
