// bfloat16: the high half of an f32.

#if defined(POSENC_CODECS_BF16_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef POSENC_CODECS_BF16_INL_H
#undef POSENC_CODECS_BF16_INL_H
#else
#define POSENC_CODECS_BF16_INL_H
#endif

#include "kernels/codecs/codec-inl.h"

HWY_BEFORE_NAMESPACE();
namespace posenc::detail::HWY_NAMESPACE {

template <>
struct Codec<bf16> : LaneCodec<bf16, uint16_t> {
  using Brains = hn::Rebind<hwy::bfloat16_t, Floats>;
  using Shorts = hn::Repartition<uint16_t, Floats>;
  using Bytes = hn::Repartition<uint8_t, Floats>;
  using LaneCodec::decode;

  static HWY_INLINE VF widen(hn::Vec<Lanes> v) { return hn::PromoteTo(Floats(), hn::BitCast(Brains(), v)); }

#if HWY_TARGET == HWY_AVX2
  // One shuffle, in place of a widening and a shift: both halves of the vector get all eight values, and keep four.
  static HWY_INLINE VF decode(const bf16* row, Whole where) {
    constexpr uint8_t kZero = 0x80;
    HWY_ALIGN static constexpr uint8_t kPlaces[] = {kZero, kZero, 0,  1,  kZero, kZero, 2,  3, kZero, kZero, 4,  5,
                                                    kZero, kZero, 6,  7,  kZero, kZero, 8,  9, kZero, kZero, 10, 11,
                                                    kZero, kZero, 12, 13, kZero, kZero, 14, 15};
    const auto twice = hn::LoadDup128(Bytes(), reinterpret_cast<const uint8_t*>(row + where.at));
    return hn::BitCast(Floats(), hn::TableLookupBytesOr0(twice, hn::Load(Bytes(), kPlaces)));
  }
#endif

  // Rounds two vectors at once in 16-bit lanes. The high half goes up when the low half is above 0x8000, or equals it
  // and the high half is odd.
  static HWY_INLINE hn::Vec<Shorts> rounded(hn::Vec<Shorts> high, hn::Vec<Shorts> low) {
    const Shorts d;
    const hn::RebindToSigned<Shorts> with_sign;
    const auto carry = hn::ShiftRight<15>(hn::SaturatedSub(low, hn::AndNot(high, hn::Set(d, 1))));
    // Saturation and Max keep the NaNs 0xFFFF and 0x7FFF from wrapping to zeros.
    return hn::BitCast(d, hn::Max(hn::BitCast(with_sign, hn::SaturatedAdd(high, carry)), hn::BitCast(with_sign, high)));
  }

  static HWY_INLINE hn::Vec<Shorts> narrow_two(VF a, VF b) {
    const Shorts d;
#if HWY_TARGET == HWY_AVX2
    // A shuffle across the vector's halves is slow, so there is one, at the end.
    const hn::Repartition<uint64_t, Floats> quads;
    const auto lows_then_highs = hn::Dup128VecFromValues(Bytes(), 0, 1, 4, 5, 8, 9, 12, 13, 2, 3, 6, 7, 10, 11, 14, 15);
    const auto first = hn::BitCast(quads, hn::TableLookupBytes(hn::BitCast(Bytes(), a), lows_then_highs));
    const auto second = hn::BitCast(quads, hn::TableLookupBytes(hn::BitCast(Bytes(), b), lows_then_highs));
    const auto mixed = rounded(hn::BitCast(d, hn::InterleaveUpper(quads, first, second)),
                               hn::BitCast(d, hn::InterleaveLower(quads, first, second)));
    return hn::BitCast(d, hn::Per4LaneBlockShuffle<3, 1, 2, 0>(hn::BitCast(quads, mixed)));
#else
    return rounded(hn::ConcatOdd(d, hn::BitCast(d, b), hn::BitCast(d, a)),
                   hn::ConcatEven(d, hn::BitCast(d, b), hn::BitCast(d, a)));
#endif
  }

  // Two vectors' worth of values as the even ones and the odd ones, which takes no shuffle.
  static HWY_INLINE Pair decode_even_odd(const bf16* values) {
    const VU words = hn::BitCast(Words(), in_register(hn::BitCast(Floats(), hn::LoadU(Shorts(), &values->bits))));
    return {hn::BitCast(Floats(), hn::ShiftLeft<16>(words)),
            hn::BitCast(Floats(), hn::And(words, hn::Set(Words(), 0xFFFF0000U)))};
  }
  static HWY_INLINE void encode_even_odd(Pair v, bf16* values) {
    const Shorts d;
    const auto high = hn::OddEven(hn::BitCast(d, v.b), hn::BitCast(d, hn::ShiftRight<16>(hn::BitCast(Words(), v.a))));
    const auto low = hn::OddEven(hn::BitCast(d, hn::ShiftLeft<16>(hn::BitCast(Words(), v.b))), hn::BitCast(d, v.a));
    hn::StoreU(rounded(high, low), d, &values->bits);
  }

  static HWY_INLINE hn::Vec<Lanes> narrow(VF v) {
    if constexpr (kBf16Only) return hn::BitCast(Lanes(), hn::DemoteTo(Brains(), v));
    return hn::LowerHalf(Lanes(), narrow_two(v, v));
  }

  template <class Where>
  static HWY_INLINE void encode_two(Pair v, bf16* row, Where where_a, Where where_b, bool streaming) {
    if constexpr (kBf16Only || std::is_same_v<Where, Partial>) {
      LaneCodec::encode_two(v, row, where_a, where_b, streaming);
    } else {
      const auto both = narrow_two(v.a, v.b);
      store_lanes(Lanes(), hn::LowerHalf(Lanes(), both), &row[where_a.at].bits, streaming);
      store_lanes(Lanes(), hn::UpperHalf(Lanes(), both), &row[where_b.at].bits, streaming);
    }
  }
};

}  // namespace posenc::detail::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
