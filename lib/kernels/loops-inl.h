// The loops that kernels run along a row: one that writes it, and one that sums it.

#if defined(POSENC_LOOPS_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef POSENC_LOOPS_INL_H
#undef POSENC_LOOPS_INL_H
#else
#define POSENC_LOOPS_INL_H
#endif

#include "kernels/lanes-inl.h"

HWY_BEFORE_NAMESPACE();
namespace posenc::detail::HWY_NAMESPACE {

// Calls visit(i) for each i below kCount, with i a constant.
template <int64_t kCount, class Visit>
HWY_INLINE void unrolled(const Visit& visit) {
  if constexpr (kCount > 0) {
    unrolled<kCount - 1>(visit);
    visit(std::integral_constant<int64_t, kCount - 1>());
  }
}

// Runs write(where, compute(where)) along each row; row(r) gives the two functions. Vectors go two at a time, both
// computed before either is written. So a ragged row can end in a vector that overlaps its twin, even in place.
template <class Row>
HWY_INLINE void sweep(int64_t count, int64_t width, const Row& row) {
  if (HWY_UNLIKELY(width < kLanes)) {
    for (int64_t r = 0; r < count; ++r) {
      const auto [compute, write] = row(r);
      write(Partial{0, width}, compute(Partial{0, width}));
    }
    return;
  }
  const int64_t last = width - kLanes;
  const bool odd = (width + kLanes - 1) / kLanes % 2 != 0;
  for (int64_t r = 0; r < count; ++r) {
    const auto [compute, write] = row(r);
    if (odd) write(Whole{0}, compute(Whole{0}));
    for (int64_t at = odd ? kLanes : 0; at < last; at += 2 * kLanes) {
      const Whole second{HWY_MIN(at + kLanes, last)};
      const auto a = compute(Whole{at});
      const auto b = compute(second);
      write(Whole{at}, a);
      write(second, b);
    }
  }
}

template <class Compute, class Write>
struct Steps {
  Compute compute;
  Write write;
};
template <class Compute, class Write>
Steps(Compute, Write) -> Steps<Compute, Write>;

// The usual second step of a sweep.
template <class Out>
HWY_INLINE auto writer(const Rows& out, int64_t r) {
  return [row = out.row<Out>(r), streaming = out.streaming](auto where, VF v)
             POSENC_INLINE { store(v, row, where, streaming); };
}

// Calls add(where) from `first` to the end of a row, in order. add passes what it sums through fresh().
template <class Add>
HWY_INLINE void accumulate(int64_t first, int64_t width, const Add& add) {
  if (HWY_UNLIKELY(width < kLanes)) return add(Partial{0, width});
  int64_t at = first;
  for (; at + kLanes <= width; at += kLanes) add(Whole{at});
  if (at < width) add(Overlapping{{width - kLanes}, at + kLanes - width});
}

}  // namespace posenc::detail::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
