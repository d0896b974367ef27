// Sums along a row, for norms and similarities.

#include "core/highway_targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/sum.cc"
#include <hwy/foreach_target.h>

#include "kernels/loops-inl.h"

HWY_BEFORE_NAMESPACE();
namespace posenc::detail::HWY_NAMESPACE {
namespace {

template <class In, Sum kSum>
HWY_NOINLINE void sum_typed(const SumJob& shared) {
  const SumJob job = shared;  // a copy that stores cannot alias
  const Floats d;
  for (int64_t r = 0; r < job.count; ++r) {
    const In* x = job.x.row<const In>(r);
    const VF center = hn::Set(d, kSum == Sum::deviations ? job.centers[r] : 0.0F);
    const auto add = [&](VF& total, auto where) POSENC_INLINE {
      const VF v = fresh(kSum == Sum::deviations ? hn::Sub(load(x, where), center) : load(x, where), where);
      if constexpr (kSum == Sum::values) total = hn::Add(v, total);
      if constexpr (kSum == Sum::squares || kSum == Sum::deviations) total = hn::MulAdd(v, v, total);
      if constexpr (kSum == Sum::products) total = hn::MulAdd(v, load(job.y.row<const float>(r), where), total);
    };
    VF totals[4] = {hn::Zero(d), hn::Zero(d), hn::Zero(d), hn::Zero(d)};  // four chains hide the adder's latency
    int64_t at = 0;
    for (; at + 4 * kLanes <= job.width; at += 4 * kLanes) {
      unrolled<4>([&](auto i) POSENC_INLINE { add(totals[i], Whole{at + i * kLanes}); });
    }
    accumulate(at, job.width, [&](auto where) POSENC_INLINE { add(totals[0], where); });
    job.sums[r] += hn::ReduceSum(d, hn::Add(hn::Add(totals[0], totals[1]), hn::Add(totals[2], totals[3])));
  }
}

[[maybe_unused]] void sum(const SumJob& job) {
  if (job.sum == Sum::values) return sum_typed<float, Sum::values>(job);
  if (job.sum == Sum::deviations) return sum_typed<float, Sum::deviations>(job);
  with_value_type(job.x.type, [&]<class In>(In) POSENC_INLINE {
    return job.sum == Sum::squares ? sum_typed<In, Sum::squares>(job) : sum_typed<In, Sum::products>(job);
  });
}

}  // namespace
}  // namespace posenc::detail::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace posenc::detail {
const Kernel<SumJob> sum_rows = POSENC_BY_TARGET(sum);
}
#endif
