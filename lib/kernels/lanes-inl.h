// Vectors of a row: loads and stores by element type, whole or partial, alone or in pairs.

#if defined(POSENC_LANES_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef POSENC_LANES_INL_H
#undef POSENC_LANES_INL_H
#else
#define POSENC_LANES_INL_H
#endif

#include <hwy/cache_control.h>
#include <hwy/highway.h>

#include <type_traits>

#include "kernels/kernels.h"

// Goes before a lambda's body: lambdas do not inherit the target.
#define POSENC_INLINE HWY_ATTR __attribute__((always_inline))

// The targets' versions of a function, in the order of core/target.h. The best target differs from the one below it
// only in how it stores bf16, so it is compiled only for kernels that do, and only for that type.
#if HWY_ARCH_X86
#define POSENC_BY_TARGET(f)                                                          \
  {                                                                                  \
    {                                                                                \
      HWY_CHOOSE_SSE2(f), HWY_CHOOSE_AVX2(f), HWY_CHOOSE_AVX3(f), HWY_CHOOSE_AVX3(f) \
    }                                                                                \
  }
#define POSENC_BY_TARGET_WITH_BF16(f)                                                     \
  {                                                                                       \
    {                                                                                     \
      HWY_CHOOSE_SSE2(f), HWY_CHOOSE_AVX2(f), HWY_CHOOSE_AVX3(f), HWY_CHOOSE_AVX3_ZEN4(f) \
    }                                                                                     \
  }
#else
#define POSENC_BY_TARGET(f)                                                  \
  {                                                                          \
    {                                                                        \
      HWY_CHOOSE_NEON_WITHOUT_AES(f), HWY_CHOOSE_NEON(f), HWY_CHOOSE_NEON(f) \
    }                                                                        \
  }
#define POSENC_BY_TARGET_WITH_BF16(f)                                             \
  {                                                                               \
    {                                                                             \
      HWY_CHOOSE_NEON_WITHOUT_AES(f), HWY_CHOOSE_NEON(f), HWY_CHOOSE_NEON_BF16(f) \
    }                                                                             \
  }
#endif

// Without masked loads a partial vector takes a ladder of branches, which is kept out of line.
#undef POSENC_PARTIAL
#if HWY_MEM_OPS_MIGHT_FAULT
#define POSENC_PARTIAL HWY_NOINLINE
#else
#define POSENC_PARTIAL HWY_INLINE
#endif

HWY_BEFORE_NAMESPACE();
namespace posenc::detail::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

using Floats = hn::ScalableTag<float>;
using Ints = hn::RebindToSigned<Floats>;
using Words = hn::RebindToUnsigned<Floats>;
using VF = hn::Vec<Floats>;
using VI = hn::Vec<Ints>;
using VU = hn::Vec<Words>;
inline constexpr auto kLanes = static_cast<int64_t>(hn::MaxLanes(Floats()));
static_assert(kLanes >= 4 && kLanes <= Ladder::kPadding);

// A struct of vectors spells out its constructors, because Clang would compile implicit ones for the baseline.
struct Pair {
  HWY_INLINE Pair() {}  // NOLINT(modernize-use-equals-default)
  HWY_INLINE Pair(VF first, VF second) : a(first), b(second) {}

  VF a;
  VF b;
};

// Which elements of a row a vector covers.
struct Whole {
  int64_t at;
};
struct Overlapping : Whole {  // ends the row, and repeats `seen` lanes of the vector before it
  int64_t seen;
};
struct Partial {  // a row shorter than a vector
  int64_t at;
  int64_t count;
};

// The two vectors that hold the same pairs side by side.
HWY_INLINE Whole zipped(Whole where, int64_t half) { return {2 * where.at + half * kLanes}; }
HWY_INLINE Partial zipped(Partial where, int64_t half) {
  const int64_t lower = HWY_MIN(2 * where.count, kLanes);
  return {2 * where.at + half * lower, half == 0 ? lower : 2 * where.count - lower};
}

// Zeroes the lanes that a sum must not count.
HWY_INLINE VF fresh(VF v, Whole /*where*/) { return v; }
HWY_INLINE VF fresh(VF v, Overlapping where) {
  return hn::IfThenZeroElse(hn::FirstN(Floats(), static_cast<size_t>(where.seen)), v);
}
HWY_INLINE VF fresh(VF v, Partial where) {
  return hn::IfThenElseZero(hn::FirstN(Floats(), static_cast<size_t>(where.count)), v);
}

// An element type's lanes, and the integers that carry their bits to and from memory.
template <class T>
using Narrow = hn::Rebind<std::conditional_t<std::is_same_v<T, f16>, hwy::float16_t, hwy::bfloat16_t>, Floats>;
template <class T>
using Stored = std::conditional_t<sizeof(T) == 2, uint16_t, T>;
template <class T>
using StoredLanes = hn::Rebind<Stored<T>, Floats>;

template <class T>
HWY_INLINE VF widen(hn::Vec<StoredLanes<T>> v) {
  if constexpr (std::is_same_v<T, float>) {
    return v;
  } else if constexpr (std::is_same_v<T, int8_t>) {
    return hn::ConvertTo(Floats(), hn::PromoteTo(Ints(), v));
  } else {
    const VF wide = hn::PromoteTo(Floats(), hn::BitCast(Narrow<T>(), v));
    if constexpr (std::is_same_v<T, bf16> || HWY_TARGET != HWY_SSE2) return wide;
    // Highway's emulated f16 reads infinity and NaN as numbers from 2^16 up.
    const auto special = hn::Ge(hn::Abs(wide), hn::Set(Floats(), 0x1p16F));
    return hn::Or(wide, hn::IfThenElseZero(special, hn::Inf(Floats())));
  }
}

// Rounds to nearest, ties to even.
template <class T>
HWY_INLINE hn::Vec<StoredLanes<T>> narrow(VF v) {
  if constexpr (std::is_same_v<T, float>) {
    return v;
  } else {
    return hn::BitCast(StoredLanes<T>(), hn::DemoteTo(Narrow<T>(), v));
  }
}

template <class T>
HWY_INLINE VF load(const T* row, Whole where) {
  return widen<T>(hn::LoadU(StoredLanes<T>(), reinterpret_cast<const Stored<T>*>(row) + where.at));
}
template <class T>
POSENC_PARTIAL VF load(const T* row, Partial where) {
  return widen<T>(hn::LoadN(StoredLanes<T>(), reinterpret_cast<const Stored<T>*>(row) + where.at,
                            static_cast<size_t>(where.count)));
}

template <class T>
HWY_INLINE void store(VF v, T* row, Whole where) {
  hn::StoreU(narrow<T>(v), StoredLanes<T>(), reinterpret_cast<Stored<T>*>(row) + where.at);
}
template <class T>
POSENC_PARTIAL void store(VF v, T* row, Partial where) {
  hn::StoreN(narrow<T>(v), StoredLanes<T>(), reinterpret_cast<Stored<T>*>(row) + where.at,
             static_cast<size_t>(where.count));
}

template <class D>
HWY_NOINLINE void stream_in_pieces(D d, hn::Vec<D> v, uint32_t* to) {
  const hn::Full128<uint32_t> piece;
  HWY_ALIGN uint32_t lanes[hn::MaxLanes(D())];
  hn::Store(v, d, lanes);
  for (size_t at = 0; at < hn::Lanes(d); at += 4) hn::Stream(hn::Load(piece, lanes + at), piece, to + at);
}

template <class D>
HWY_INLINE void stream(D d, hn::Vec<D> v, uint32_t* to) {
  const bool aligned = hn::MaxLanes(D()) == 4 || reinterpret_cast<uintptr_t>(to) % (4 * hn::Lanes(d)) == 0;
  HWY_LIKELY(aligned) ? hn::Stream(v, d, to) : stream_in_pieces(d, v, to);
}

// Stores around the caches if asked to. The address is then a multiple of 16.
template <class T>
HWY_INLINE void store(VF v, T* row, Whole where, bool streaming) {
  constexpr size_t kBytes = kLanes * sizeof(T);
  if constexpr (kBytes >= 16) {
    if (HWY_UNLIKELY(streaming)) {
      const hn::FixedTag<uint32_t, kBytes / 4> d;
      return stream(d, hn::BitCast(d, narrow<T>(v)), reinterpret_cast<uint32_t*>(row + where.at));
    }
  }
  store(v, row, where);
}
template <class T>
HWY_INLINE void store(VF v, T* row, Partial where, bool /*streaming*/) {
  store(v, row, where);
}

// GCC would load a vector again for each use, and loads are what the row loops are short of.
HWY_INLINE VF in_register(VF v) {
#if HWY_COMPILER_GCC_ACTUAL && HWY_ARCH_X86
  asm("" : "+v"(v.raw));
#endif
  return v;
}

// Pairs that lie side by side in memory, as one vector of firsts and one of seconds.
template <class T, class Where>
HWY_INLINE Pair load_zipped(const T* row, Where where) {
  const VF lower = in_register(load(row, zipped(where, 0)));
  const VF upper = in_register(load(row, zipped(where, 1)));
  return {hn::ConcatEven(Floats(), upper, lower), hn::ConcatOdd(Floats(), upper, lower)};
}
HWY_INLINE Pair zip(VF a, VF b) {
  return {hn::InterleaveWholeLower(Floats(), a, b), hn::InterleaveWholeUpper(Floats(), a, b)};
}
template <class T, class Where>
HWY_INLINE void store_zipped(VF a, VF b, T* row, Where where, bool streaming) {
  const Pair both = zip(a, b);
  store(both.a, row, zipped(where, 0), streaming);
  store(both.b, row, zipped(where, 1), streaming);
}

template <Channels kChannels, class T, class Where>
HWY_INLINE Pair load_pairs(const T* row, int64_t partner, Where where) {
  if constexpr (kChannels == Channels::adjacent) {
    return load_zipped(row, where);
  } else {
    return {in_register(load(row, where)), in_register(load(row + partner, where))};
  }
}

// kStep is 1 for half pairs and 2 for pairs side by side.
template <int64_t kStep, class T>
HWY_INLINE void prefetch_pairs(const T* row, int64_t partner, int64_t pairs) {
  for (int64_t at = 0; at < kStep * pairs; at += 64 / int64_t{sizeof(T)}) {
    hwy::Prefetch(row + at);
    if (kStep == 1) hwy::Prefetch(row + partner + at);
  }
}

// (a + ib) * (cos + i sin). The one place where a pair is turned.
HWY_INLINE VF turned_first(VF a, VF b, VF cos, VF sin) { return hn::NegMulAdd(b, sin, hn::Mul(a, cos)); }
HWY_INLINE VF turned_second(VF a, VF b, VF cos, VF sin) { return hn::MulAdd(a, sin, hn::Mul(b, cos)); }
HWY_INLINE Pair turned(Pair x, VF cos, VF sin) {
  return {turned_first(x.a, x.b, cos, sin), turned_second(x.a, x.b, cos, sin)};
}

// Calls visit(T{}) with the value type's C++ type.
template <class Visit>
HWY_INLINE auto with_value_type(DType type, const Visit& visit) {
  if (HWY_LIKELY(type == DType::f32)) return visit(float{});
  return type == DType::f16 ? visit(f16{}) : visit(bf16{});
}

template <class Visit>
HWY_INLINE void with_output_type(DType type, const Visit& visit) {
  if constexpr (HWY_TARGET == HWY_AVX3_ZEN4 || HWY_TARGET == HWY_NEON_BF16) {
    visit(bf16{});
  } else {
    with_value_type(type, visit);
  }
}

// For inputs whose type is not worth a template parameter.
template <class Where>
HWY_INLINE VF load_any(DType type, const char* row, Where where) {
  return with_value_type(type, [&]<class T>(T) POSENC_INLINE { return load(reinterpret_cast<const T*>(row), where); });
}

}  // namespace posenc::detail::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
