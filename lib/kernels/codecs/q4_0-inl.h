// ggml's q4_0: value = scale * (level - 8), with levels from 0 to 15.

#if defined(POSENC_CODECS_Q4_0_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef POSENC_CODECS_Q4_0_INL_H
#undef POSENC_CODECS_Q4_0_INL_H
#else
#define POSENC_CODECS_Q4_0_INL_H
#endif

#include "kernels/codecs/block-inl.h"

HWY_BEFORE_NAMESPACE();
namespace posenc::detail::HWY_NAMESPACE {

struct BlockQ4 {
  static constexpr int64_t kBytes = kBlockValues / 2;

  f16 scale;
  uint8_t levels[kBytes];  // byte j has value j in its low half, and value j + 16 in its high half
};
static_assert(sizeof(BlockQ4) == size_of(DType::q4_0));

template <>
struct Codec<BlockQ4> : BlockCodec<BlockQ4> {
  using Bytes = hn::Rebind<uint8_t, Floats>;

  static HWY_INLINE VF decode_in_block(const BlockQ4& block, VF scale, int64_t at) {
    const VI both = hn::PromoteTo(Ints(), hn::LoadU(Bytes(), block.levels + (at & (BlockQ4::kBytes - 1))));
    const VI levels = at < BlockQ4::kBytes ? hn::And(both, hn::Set(Ints(), 15)) : hn::ShiftRight<4>(both);
    return hn::Mul(hn::ConvertTo(Floats(), hn::Sub(levels, hn::Set(Ints(), 8))), scale);
  }

  // The extreme becomes level 0, whatever its sign.
  static constexpr bool kScaleHasSign = true;
  static HWY_INLINE VF scales_for(VF extremes) { return hn::Mul(extremes, hn::Set(Floats(), -0.125F)); }

  static HWY_INLINE void encode_block(const BlockVectors& x, BlockQ4& block) {
    const auto level = [](VF v) POSENC_INLINE {
      return hn::Min(hn::ConvertInRangeTo(Ints(), hn::Add(v, hn::Set(Floats(), 8.5F))), hn::Set(Ints(), 15));
    };
    unrolled<kBlockVectors / 2>([&](auto i) POSENC_INLINE {
      const VI both = hn::Or(level(x[i]), hn::ShiftLeft<4>(level(x[i + kBlockVectors / 2])));
      hn::StoreU(hn::DemoteTo(Bytes(), both), Bytes(), block.levels + i * kLanes);
    });
  }
};

}  // namespace posenc::detail::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
