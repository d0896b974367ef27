// What ggml's quantized formats share: a block of 32 small integers, times one f16 scale.

#if defined(POSENC_CODECS_BLOCK_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef POSENC_CODECS_BLOCK_INL_H
#undef POSENC_CODECS_BLOCK_INL_H
#else
#define POSENC_CODECS_BLOCK_INL_H
#endif

#include "kernels/codecs/f16-inl.h"

HWY_BEFORE_NAMESPACE();
namespace posenc::detail::HWY_NAMESPACE {

inline constexpr int64_t kBlockValues = 32;
inline constexpr int64_t kBlockVectors = kBlockValues / kLanes;
using BlockVectors = VF[kBlockVectors];

template <class T>
inline constexpr bool kIsBlock = requires(T block) { block.scale; };

constexpr int64_t block_of(int64_t value) { return static_cast<int64_t>(static_cast<uint64_t>(value) / kBlockValues); }

// A format's codec adds these.
//   bool kScaleHasSign                           else scales_for() gets only sizes
//   VF decode_in_block(const Block&, VF scale, int64_t at)
//   VF scales_for(VF extremes)                   of blocks whose first value of the largest size is this
//   void encode_block(const BlockVectors&, Block&)  of values that were divided by their scale
template <class Block>
struct BlockCodec {
  // where.at is a multiple of kLanes.
  static HWY_INLINE VF decode(const Block* row, Whole where) {
    const Block& block = row[block_of(where.at)];
    const VF scale = Codec<f16>::widen(hn::Set(Codec<f16>::Lanes(), block.scale.bits));
    return Codec<Block>::decode_in_block(block, scale, where.at & (kBlockValues - 1));
  }

  // From any value on.
  static HWY_INLINE VF decode(const Block* row, Partial where) {
    HWY_ALIGN float two[2 * kLanes];
    const int64_t first = round_down(where.at, kLanes);
    for (int64_t at = first; at < where.at + where.count; at += kLanes)
      hn::Store(decode(row, Whole{at}), Floats(), two + (at - first));
    return hn::LoadN(Floats(), two + (where.at - first), static_cast<size_t>(where.count));
  }
};

}  // namespace posenc::detail::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
