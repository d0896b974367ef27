// The loops that kernels run along a row: one that writes it, and one that sums it.

#if defined(POSENC_LOOPS_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef POSENC_LOOPS_INL_H
#undef POSENC_LOOPS_INL_H
#else
#define POSENC_LOOPS_INL_H
#endif

#include "kernels/prefetch-inl.h"

HWY_BEFORE_NAMESPACE();
namespace posenc::detail::HWY_NAMESPACE {

// Covers a row from `first` on with calls of two(where_a, where_b), and at most one of one(where). `two` must read both
// vectors before it writes either. So a ragged row can end in a vector that overlaps its twin, even in place.
template <class One, class Two>
HWY_INLINE void sweep(int64_t first, int64_t width, const One& one, const Two& two) {
  if (HWY_UNLIKELY(width < kLanes)) return one(Partial{0, width});
  const int64_t last = width - kLanes;
  const bool odd = ((width - first + kLanes - 1) & kLanes) != 0;  // the number of vectors
  if (odd) one(Whole{first});
  for (int64_t at = odd ? first + kLanes : first; at < last; at += 2 * kLanes)
    two(Whole{at}, Whole{HWY_MIN(at + kLanes, last)});
}

// Runs write(where, compute(where)) along a row.
template <class Compute, class Write>
HWY_INLINE void compute_then_write(int64_t width, const Compute& compute, const Write& write) {
  sweep(
      0, width, [&](auto where) POSENC_INLINE { write(where, compute(where)); },
      [&](Whole where_a, Whole where_b) POSENC_INLINE {
        const auto a = compute(where_a);
        const auto b = compute(where_b);
        write(where_a, a);
        write(where_b, b);
      });
}

inline constexpr int64_t kVectorsAtOnce = 4;  // in write_row(), which then spends little on its branches

// Fills a row with compute(where).
template <class Row, class Compute>
HWY_INLINE void write_row(Row row, int64_t width, bool streaming, const Compute& compute,
                          const RowPrefetcher& prefetcher = {}) {
  const int64_t end = width % kLanes == 0 ? width : width - kLanes;  // leaves a ragged row's last two vectors
  int64_t at = 0;
  const auto bulk = [&](bool streams) POSENC_INLINE {
    for (; at + kVectorsAtOnce * kLanes <= end; at += kVectorsAtOnce * kLanes) {
      unrolled<kVectorsAtOnce / 2>([&](auto i) POSENC_INLINE {
        const Whole a{at + 2 * i * kLanes};
        prefetcher.fetch<2>(a.at);  // spread out: in bursts, they are a tenth slower
        const Whole b{a.at + kLanes};
        store_two({compute(a), compute(b)}, row, a, b, streams);
      });
    }
  };
  if constexpr (std::is_pointer_v<Row> && HWY_TARGET != HWY_SSE2) {
    HWY_UNLIKELY(streaming) ? bulk(true) : bulk(false);
  } else {
    bulk(streaming);
  }
  if (HWY_LIKELY(at == width)) return;
  prefetcher.fetch<kVectorsAtOnce>(at);
  sweep(
      at, width, [&](auto where) POSENC_INLINE { store(compute(where), row, where, streaming); },
      [&](Whole a, Whole b) POSENC_INLINE { store_two({compute(a), compute(b)}, row, a, b, streaming); });
}

// Calls visit(where) along a row, with no value seen twice.
template <class Visit>
HWY_INLINE void in_vectors(int64_t width, const Visit& visit) {
  int64_t at = 0;
  for (; at + kLanes <= width; at += kLanes) visit(Whole{at});
  if (at < width) visit(Partial{at, width - at});
}

// Calls add(where) from `first` to the end of a row, in order. add passes what it sums through counted_once().
template <class Add>
HWY_INLINE void accumulate(int64_t first, int64_t width, const Add& add) {
  if (HWY_UNLIKELY(width < kLanes)) return add(Partial{0, width});
  int64_t at = first;
  for (; at + kLanes <= width; at += kLanes) add(Whole{at});
  if (at < width) add(Overlapping{{width - kLanes}, at + kLanes - width});
}

// A vector whose lanes sum to a row's total. add(total, where) returns the total with one more vector in it.
template <class Add>
HWY_INLINE VF sum_row(int64_t width, const Add& add) {
  const Floats d;
  VF totals[4] = {hn::Zero(d), hn::Zero(d), hn::Zero(d), hn::Zero(d)};  // four chains hide the adder's latency
  const int64_t end = round_down(width, 4 * kLanes);
  for (int64_t at = 0; at < end; at += 4 * kLanes) {
    unrolled<4>([&](auto i) POSENC_INLINE { totals[i] = add(totals[i], Whole{at + i * kLanes}); });
  }
  if (HWY_UNLIKELY(end < width))
    accumulate(end, width, [&](auto where) POSENC_INLINE { totals[0] = add(totals[0], where); });
  return hn::Add(hn::Add(totals[0], totals[1]), hn::Add(totals[2], totals[3]));
}

}  // namespace posenc::detail::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
