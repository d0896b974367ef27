// A codec turns a row of one format into f32 vectors, and back. Kernels know formats through codecs alone.

#if defined(POSENC_CODECS_CODEC_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef POSENC_CODECS_CODEC_INL_H
#undef POSENC_CODECS_CODEC_INL_H
#else
#define POSENC_CODECS_CODEC_INL_H
#endif

#include "kernels/lanes-inl.h"

// Without masked loads a partial vector takes a ladder of branches, which is kept out of line.
#undef POSENC_PARTIAL
#if HWY_MEM_OPS_MIGHT_FAULT
#define POSENC_PARTIAL HWY_NOINLINE
#else
#define POSENC_PARTIAL HWY_INLINE
#endif

HWY_BEFORE_NAMESPACE();
namespace posenc::detail::HWY_NAMESPACE {

// Each format's file specializes this. `where` counts values from the start of the row, so only the codec knows the
// row's bytes, and whether a block of values shares a scale.
//   VF decode(const T* row, where)
//   void encode(VF, T* row, where, bool streaming)                  rounds to nearest, ties to even
//   void encode_two(Pair, T* row, where_a, where_b, bool streaming) the same, and may be faster
// A format of blocks has another way to encode: see block-inl.h.
// What is encoded is the result of arithmetic, so a NaN in it is a quiet one.
template <class T>
struct Codec;

// Stores around the caches: whole where the address allows it, and else in pieces.
template <class D>
HWY_INLINE void stream(D /*d*/, hn::Vec<D> v, hn::TFromD<D>* to) {
  constexpr int64_t kBytes = hn::MaxLanes(D()) * sizeof(hn::TFromD<D>);
  if constexpr (kBytes > kStreamedBytes) {
    if (reinterpret_cast<uintptr_t>(to) % kBytes != 0) {
      const hn::Half<D> half;
      stream(half, hn::LowerHalf(half, v), to);
      return stream(half, hn::UpperHalf(half, v), to + hn::MaxLanes(half));
    }
  }
  const hn::Repartition<uint32_t, D> words;
  hn::Stream(hn::BitCast(words, v), words, reinterpret_cast<uint32_t*>(to));
}

template <class D>
HWY_INLINE void store_lanes(D d, hn::Vec<D> v, hn::TFromD<D>* to, bool streaming) {
  if constexpr (hn::MaxLanes(D()) * sizeof(hn::TFromD<D>) >= kStreamedBytes) {
    if (HWY_UNLIKELY(streaming)) return stream(d, v, to);
  }
  hn::StoreU(v, d, to);
}

// For a format whose values stand alone, each in one Lane. Its codec adds widen() and narrow().
template <class T, class Lane>
struct LaneCodec {
  using Lanes = hn::Rebind<Lane, Floats>;

  static HWY_INLINE VF decode(const T* row, Whole where) {
    return Codec<T>::widen(hn::LoadU(Lanes(), reinterpret_cast<const Lane*>(row) + where.at));
  }
  static POSENC_PARTIAL VF decode(const T* row, Partial where) {
    return Codec<T>::widen(
        hn::LoadN(Lanes(), reinterpret_cast<const Lane*>(row) + where.at, static_cast<size_t>(where.count)));
  }

  static HWY_INLINE void encode(VF v, T* row, Whole where, bool streaming) {
    store_lanes(Lanes(), Codec<T>::narrow(v), reinterpret_cast<Lane*>(row) + where.at, streaming);
  }
  static POSENC_PARTIAL void encode(VF v, T* row, Partial where, bool /*streaming*/) {
    hn::StoreN(Codec<T>::narrow(v), Lanes(), reinterpret_cast<Lane*>(row) + where.at, static_cast<size_t>(where.count));
  }

  template <class Where>
  static HWY_INLINE void encode_two(Pair v, T* row, Where where_a, Where where_b, bool streaming) {
    encode(v.a, row, where_a, streaming);
    encode(v.b, row, where_b, streaming);
  }
};

}  // namespace posenc::detail::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
