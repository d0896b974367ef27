// ggml's q8_0: value = scale * level, with levels from -127 to 127.

#if defined(POSENC_CODECS_Q8_0_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef POSENC_CODECS_Q8_0_INL_H
#undef POSENC_CODECS_Q8_0_INL_H
#else
#define POSENC_CODECS_Q8_0_INL_H
#endif

#include "kernels/codecs/block-inl.h"
#include "kernels/codecs/i8-inl.h"

HWY_BEFORE_NAMESPACE();
namespace posenc::detail::HWY_NAMESPACE {

struct BlockQ8 {
  f16 scale;
  int8_t levels[kBlockValues];
};
static_assert(sizeof(BlockQ8) == size_of(DType::q8_0));

template <>
struct Codec<BlockQ8> : BlockCodec<BlockQ8> {
  static HWY_INLINE VF decode_in_block(const BlockQ8& block, VF scale, int64_t at) {
    return hn::Mul(Codec<int8_t>::decode(block.levels, Whole{at}), scale);
  }

  static constexpr bool kScaleHasSign = false;
  static HWY_INLINE VF scales_for(VF extremes) { return hn::Div(extremes, hn::Set(Floats(), 127.0F)); }

  template <int64_t kVectors>
  static HWY_INLINE void encode_block(const VF (&x)[kVectors], BlockQ8& block) {
    // Halves go away from zero. Adding 0.5 itself would also carry the f32 just below a half.
    const auto rounded = [](VF v) POSENC_INLINE {
      return hn::ConvertInRangeTo(Ints(), hn::Add(v, hn::CopySignToAbs(hn::Set(Floats(), 0x1.fffffep-2F), v)));
    };
    const hn::Repartition<int16_t, Floats> shorts;
    const auto two = [&](int64_t i)
                         POSENC_INLINE { return hn::OrderedDemote2To(shorts, rounded(x[i]), rounded(x[i + 1])); };
    const hn::CappedTag<int8_t, kVectors * kLanes> bytes;
    if constexpr (kVectors == 2) {
      hn::StoreU(hn::DemoteTo(bytes, two(0)), bytes, block.levels);
    } else {
      for (int64_t i = 0; i < kVectors; i += 4)
        hn::StoreU(hn::OrderedDemote2To(bytes, two(i), two(i + 2)), bytes, block.levels + i * kLanes);
    }
  }
};

}  // namespace posenc::detail::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
