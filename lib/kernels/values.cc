#include "kernels/values.h"

#include "core/highway_targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/values.cc"
#include <hwy/foreach_target.h>

#include "kernels/loops-inl.h"

HWY_BEFORE_NAMESPACE();
namespace posenc::detail::HWY_NAMESPACE {
namespace {

// A pass goes through the keys for kRows rows and a few vectors of channels, whose sums stay in registers.
constexpr int64_t kMostRows = 4;
constexpr int64_t vectors_in_pass(int64_t rows) { return 4 * rows < kVectorRegisters ? 4 : 2; }

// Fewer rows than kMostRows prefetch faster than memory answers, and some requests seem to be lost. Repeating them once
// the queue has moved on gains 7%.
constexpr int64_t kRepeatBehindBytes = 8192;

template <int64_t kVectors, class Where>
HWY_INLINE void add_to_sums(const VF* tile_sums, float* sums, Where where, const Rescale* rescale, int64_t row) {
  if (HWY_UNLIKELY(rescale == nullptr)) {
    POSENC_UNROLL
    for (int64_t v = 0; v < kVectors; ++v) store(tile_sums[v], sums, shifted(where, v * kLanes));
    return;
  }
  const Pair factors{hn::Set(Floats(), rescale->earlier[row]), hn::Set(Floats(), rescale->tile[row])};
  POSENC_UNROLL
  for (int64_t v = 0; v < kVectors; ++v) {
    const auto place = shifted(where, v * kLanes);
    store(rescaled_sum({load(sums, place), tile_sums[v]}, factors), sums, place);
  }
}

// The pass takes the channels from first + where.at on, and `first` starts a block.
template <class T, int64_t kRows, int64_t kVectors, class Where>
HWY_INLINE void run_pass(const ValuesJob& job, int64_t row, int64_t first, Where where, Cursor& later) {
  const int64_t first_byte = bytes_of<T>(first, job.values.type);
  const char* const values = job.values.data + first_byte;
  const int64_t stride = job.values.stride_bytes;
  const float* const weights = job.weights[row];
  const int64_t behind_bytes = job.later_in_order ? kRepeatBehindBytes : 0;
  VF sums[kRows * kVectors];
  POSENC_UNROLL
  for (VF& sum : sums) sum = hn::Zero(Floats());
  for (KeySet left = job.visible; left != 0;) {
    const Range run = first_run(left);
    left &= ~first_keys(run.end);
    const char* value = values + run.begin * stride;
    if (!job.later_in_order) later.at = (job.later ? job.later + first_byte + run.begin * stride : value);
    for (const float* weight = weights + run.begin; weight != weights + run.end; ++weight, value += stride) {
      if constexpr (kRows < kMostRows) later.fetch_again<T, kVectors>(behind_bytes);
      later.fetch<T, kVectors>();
      VF of_row[kRows];
      POSENC_UNROLL
      for (int64_t r = 0; r < kRows; ++r) of_row[r] = hn::Set(Floats(), weight[r * kTileKeys]);
      POSENC_UNROLL
      for (int64_t v = 0; v < kVectors; ++v) {
        const VF x = in_register(load(as_row<T>(value, job.values.type), shifted(where, v * kLanes)));
        POSENC_UNROLL
        for (int64_t r = 0; r < kRows; ++r) sums[r * kVectors + v] = hn::MulAdd(of_row[r], x, sums[r * kVectors + v]);
      }
    }
  }
  POSENC_UNROLL
  for (int64_t r = 0; r < kRows; ++r)
    add_to_sums<kVectors>(sums + r * kVectors, job.sums[row + r] + first, where, job.rescale, row + r);
}

HWY_NOINLINE void sum_last_channels(const ValuesJob& job, int64_t first) {
  Cursor unused{};
  for (int64_t row = job.rows.begin; row < job.rows.end; ++row)
    run_pass<Any, 1, 1>(job, row, first, Partial{0, job.width - first}, unused);
}

// Takes all the whole vectors of kRows rows. Returns where prefetching got to.
template <class T, int64_t kRows>
HWY_NOINLINE const char* sum_rows_of(const ValuesJob& given, int64_t row, const char* later_at) {
  const ValuesJob job = given;  // a copy, which the stores cannot alias
  Cursor later{.at = later_at, .step_bytes = job.later ? job.values.stride_bytes : 0};
  int64_t first = 0;
  const auto run_passes = [&]<int64_t kVectors>() POSENC_INLINE {
    constexpr int64_t kChannels = kVectors * kLanes;
    constexpr int64_t kStep = kIsBlock<T> ? HWY_MAX(kChannels, kBlockValues) : kChannels;
    // These rows fetch their share of the later values.
    if (job.later_in_order) later.step_bytes = ceil_div(bytes_of<T>(kChannels) * kRows, job.rows.size());
    for (; first + kStep <= job.width; first += kStep) {
      unrolled<kStep / kChannels>(
          [&](auto i) POSENC_INLINE { run_pass<T, kRows, kVectors>(job, row, first, Whole{i * kChannels}, later); });
    }
  };
  // Rows that wait in the second cache come sooner in longer stretches.
  if constexpr (kLanes == 16 && kRows <= 2 && !kIsBlock<T>) run_passes.template operator()<8>();
  constexpr int64_t kFewest = kIsBlock<T> ? kBlockVectors : 1;
  run_passes.template operator()<vectors_in_pass(kRows)>();
  if constexpr (kFewest < vectors_in_pass(kRows)) {
    if (first + kFewest * kLanes <= job.width) run_passes.template operator()<kFewest>();
  }
  return later.at;
}

[[maybe_unused]] void sum(const ValuesJob& job) {
  with_cached_type(job.values.type, [&]<class T>(T) POSENC_INLINE {
    const char* later = job.later;
    int64_t row = job.rows.begin;
    for (; row + kMostRows <= job.rows.end; row += kMostRows) later = sum_rows_of<T, kMostRows>(job, row, later);
    unrolled<kMostRows - 1>([&](auto i) POSENC_INLINE {
      if (job.rows.end - row == i + 1) sum_rows_of<T, i + 1>(job, row, later);
    });
  });
  if (job.width % kLanes != 0) sum_last_channels(job, round_down(job.width, kLanes));
}

[[maybe_unused]] void join(const JoinSumsJob& job) {
  for (int64_t r = 0; r < job.rows; ++r) {
    if (job.tile->totals[r] == 0) continue;
    const auto add = [&](auto where) POSENC_INLINE {
      const VF tile_sum = load(job.tile_sums.row<const float>(r), where);
      add_to_sums<1>(&tile_sum, job.sums[r], where, job.rescale, r);
    };
    in_vectors(job.width, add);
  }
}

}  // namespace
}  // namespace posenc::detail::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace posenc::detail {
const Kernel<ValuesJob> sum_values = POSENC_BY_TARGET(sum);
const Kernel<JoinSumsJob> join_sums = POSENC_BY_TARGET(join);
}  // namespace posenc::detail
#endif
