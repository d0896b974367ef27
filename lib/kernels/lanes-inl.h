// Vectors of f32, the part of a row that one covers, and the arithmetic of pairs.

#if defined(POSENC_LANES_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef POSENC_LANES_INL_H
#undef POSENC_LANES_INL_H
#else
#define POSENC_LANES_INL_H
#endif

#include <hwy/cache_control.h>
#include <hwy/highway.h>

#include <type_traits>

#include "core/ladder.h"
#include "core/rounding.h"
#include "kernels/kernel.h"

// Goes before a lambda's body: lambdas do not inherit the target.
#define POSENC_INLINE HWY_ATTR POSENC_ALWAYS_INLINE
// Goes before a loop with constant bounds, over vectors that must stay in registers. It compiles faster than
// unrolled().
#define POSENC_UNROLL HWY_UNROLL(16)

HWY_BEFORE_NAMESPACE();
namespace posenc::detail::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

using Floats = hn::ScalableTag<float>;
using Ints = hn::RebindToSigned<Floats>;
using Words = hn::RebindToUnsigned<Floats>;
using Doubles = hn::Repartition<double, Floats>;
using VF = hn::Vec<Floats>;
using VI = hn::Vec<Ints>;
using VU = hn::Vec<Words>;
using VD = hn::Vec<Doubles>;
inline constexpr auto kLanes = static_cast<int64_t>(hn::MaxLanes(Floats()));
static_assert(kLanes >= 4 && kLanes <= kWidestVector && kWidestVector <= Ladder::kPadding);
inline constexpr int64_t kVectorRegisters = HWY_ARCH_X86 && kLanes < 16 ? 16 : 32;  // x86 has 16 before AVX-512

inline constexpr int64_t kThisTarget = HWY_TARGET;

// This target differs from the one below it only in how it stores bf16, so only those loops are compiled for it.
#define POSENC_OR_BF16_ONLY(name, target, without_bf16, ...) \
  || (kThisTarget == HWY_##target && kThisTarget != HWY_##without_bf16)
// NOLINTNEXTLINE(misc-redundant-expression, readability-simplify-boolean-expr): the list's other rows
inline constexpr bool kBf16Only = false POSENC_TARGETS(POSENC_OR_BF16_ONLY, );

// Calls visit(i) for each i below kCount, with i a constant.
template <int64_t kCount, class Visit>
HWY_INLINE void unrolled(const Visit& visit) {
  if constexpr (kCount > 0) {
    unrolled<kCount - 1>(visit);
    visit(std::integral_constant<int64_t, kCount - 1>());
  }
}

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

HWY_INLINE Whole shifted(Whole where, int64_t elements) { return {where.at + elements}; }
HWY_INLINE Partial shifted(Partial where, int64_t elements) { return {where.at + elements, where.count}; }

// The two vectors that hold the same pairs side by side.
HWY_INLINE Whole zipped(Whole where, int64_t half) { return {2 * where.at + half * kLanes}; }
HWY_INLINE Partial zipped(Partial where, int64_t half) {
  const int64_t lower = HWY_MIN(2 * where.count, kLanes);
  return {2 * where.at + half * lower, half == 0 ? lower : 2 * where.count - lower};
}

// Zeroes the lanes that a sum must not count.
HWY_INLINE VF counted_once(VF v, Whole /*where*/) { return v; }
HWY_INLINE VF counted_once(VF v, Overlapping where) {
  return hn::IfThenZeroElse(hn::FirstN(Floats(), static_cast<size_t>(where.seen)), v);
}
HWY_INLINE VF counted_once(VF v, Partial where) {
  return hn::IfThenElseZero(hn::FirstN(Floats(), static_cast<size_t>(where.count)), v);
}

HWY_INLINE VF in_register(VF v) {
  POSENC_KEEP_IN_REGISTER(v.raw);
  return v;
}

HWY_INLINE Pair zip(VF a, VF b) {
  return {hn::InterleaveWholeLower(Floats(), a, b), hn::InterleaveWholeUpper(Floats(), a, b)};
}
HWY_INLINE Pair unzip(VF lower, VF upper) {
  return {hn::ConcatEven(Floats(), upper, lower), hn::ConcatOdd(Floats(), upper, lower)};
}

// One step of fold(), in which each of a and b stands for kVectors vectors: the two halves of what each lane will hold.
template <int64_t kVectors>
HWY_INLINE Pair halves_to_fold(VF a, VF b) {
  const Floats d;
  if constexpr (kVectors <= 2) {  // a shuffle within 128-bit blocks is the quickest, so the many first steps take those
    const std::conditional_t<kVectors == 1, Floats, Doubles> wide;
    return {hn::BitCast(d, hn::InterleaveLower(wide, hn::BitCast(wide, a), hn::BitCast(wide, b))),
            hn::BitCast(d, hn::InterleaveUpper(wide, hn::BitCast(wide, a), hn::BitCast(wide, b)))};
  } else if constexpr (2 * kVectors < kLanes) {
    return {hn::OddEvenBlocks(b, a), hn::SwapAdjacentBlocks(hn::OddEvenBlocks(a, b))};
  } else {
    return {hn::ConcatLowerLower(d, b, a), hn::ConcatUpperUpper(d, b, a)};
  }
}

// Lane i of the result joins all the lanes of vector(i), for i below kCount. Every lane has the same order of
// joins, whatever kCount is.
template <int64_t kCount, int64_t kFirst = 0, int64_t kRoom = kLanes, class Vector, class Join>
HWY_INLINE VF fold(const Vector& vector, const Join& join) {
  if constexpr (kRoom == 1) {
    return vector(kFirst);
  } else {
    constexpr int64_t kHalf = kRoom / 2;
    const VF lower = fold<HWY_MIN(kCount, kHalf), kFirst, kHalf>(vector, join);
    VF upper = lower;
    if constexpr (kCount > kHalf) upper = fold<kCount - kHalf, kFirst + kHalf, kHalf>(vector, join);
    const Pair halves = halves_to_fold<kHalf>(lower, upper);
    return join(halves.a, halves.b);
  }
}

// The same for the sums of an array's vectors.
template <int64_t kCount>
HWY_INLINE VF sum_each(const VF* vectors) {
  return fold<kCount>([=](int64_t i) POSENC_INLINE { return vectors[i]; },
                      [](VF a, VF b) POSENC_INLINE { return hn::Add(a, b); });
}

// How attention adds a tile's sum, sums.b, to that of the keys before it.
HWY_INLINE VF rescaled_sum(Pair sums, Pair factors) {
  return hn::MulAdd(sums.b, factors.b, hn::Mul(sums.a, factors.a));
}

// (a + ib) * (cos + i sin). The one place where a pair is turned.
HWY_INLINE VF turned_first(VF a, VF b, VF cos, VF sin) { return hn::NegMulAdd(b, sin, hn::Mul(a, cos)); }
HWY_INLINE VF turned_second(VF a, VF b, VF cos, VF sin) { return hn::MulAdd(a, sin, hn::Mul(b, cos)); }
HWY_INLINE Pair turned(Pair x, VF cos, VF sin) {
  return {turned_first(x.a, x.b, cos, sin), turned_second(x.a, x.b, cos, sin)};
}

}  // namespace posenc::detail::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
