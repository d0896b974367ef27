// Sums along rows, in f32 and, where that is out of range, in f64.

#include "kernels/sum.h"

#include "core/highway_targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/sum.cc"
#include <hwy/foreach_target.h>

#include "kernels/loops-inl.h"

HWY_BEFORE_NAMESPACE();
namespace posenc::detail::HWY_NAMESPACE {
namespace {

template <class In, Sum kSum>
HWY_INLINE VF lanes_of_sum(const In* x, int64_t width, float center = 0, const float* y = nullptr) {
  return sum_row(width, [&, middle = hn::Set(Floats(), center)](VF total, auto where) POSENC_INLINE {
    const VF v = counted_once(kSum == Sum::deviations ? hn::Sub(load(x, where), middle) : load(x, where), where);
    if constexpr (kSum == Sum::values) return hn::Add(v, total);
    return hn::MulAdd(v, kSum == Sum::products ? load(y, where) : v, total);
  });
}

template <class In, Sum kSum>
HWY_NOINLINE void sum_typed(const SumJob& job) {
  for (int64_t r = 0; r < job.count; ++r) {
    const float center = kSum == Sum::deviations ? job.centers[r] : 0.0F;
    const float* y = kSum == Sum::products ? job.y.row<const float>(r) : nullptr;
    job.sums[r] += hn::ReduceSum(Floats(), lanes_of_sum<In, kSum>(job.x.row<const In>(r), job.width, center, y));
  }
}

[[maybe_unused]] void sum(const SumJob& job) {
  if (job.sum == Sum::values) return sum_typed<float, Sum::values>(job);
  if (job.sum == Sum::deviations) return sum_typed<float, Sum::deviations>(job);
  with_value_type(job.x.type, [&]<class In>(In) POSENC_INLINE {
    return job.sum == Sum::squares ? sum_typed<In, Sum::squares>(job) : sum_typed<In, Sum::products>(job);
  });
}

[[maybe_unused]] HWY_NOINLINE WideSums sum_wide(const WideSumJob& job) {
  const Doubles d;
  const VD center = hn::Set(d, job.center);
  VD values = hn::Zero(d);
  VD squares = hn::Zero(d);
  const auto add = [&](VD x, VD counts) POSENC_INLINE {
    const VD deviation = hn::NegMulAdd(center, counts, x);
    values = hn::Add(values, deviation);
    squares = hn::MulAdd(deviation, deviation, squares);
  };
  accumulate(0, job.width, [&](auto where) POSENC_INLINE {
    const VF x = counted_once(load(as_row<Any>(job.x, 0), where), where);
    const VF counts = counted_once(hn::Set(Floats(), 1.0F), where);
    add(hn::PromoteLowerTo(d, x), hn::PromoteLowerTo(d, counts));
    add(hn::PromoteUpperTo(d, x), hn::PromoteUpperTo(d, counts));
  });
  return {hn::ReduceSum(d, values), hn::ReduceSum(d, squares)};
}

// Mends the factors, from `first` on, whose mean squares are not sound.
HWY_NOINLINE void redo_in_f64(const RmsJob& job, int64_t first, const float* mean_squares) {
  for (int64_t r = first; r < HWY_MIN(first + kLanes, job.tokens * job.heads); ++r) {
    if (is_sound_square(mean_squares[r - first])) continue;
    const Rows row = Rows::one(job.x.row(r % job.heads) + r / job.heads * job.token_stride_bytes, job.x.type);
    job.factors[r] = rms_factor(sum_wide({.x = row, .width = job.width}).squares, job.width, job.epsilon, job.scale);
  }
}

// A vector's worth of rows is folded into one vector, which takes one square root.
template <class In>
HWY_NOINLINE void rms_typed(const RmsJob& job) {
  static_assert(kMaxRmsRows % kLanes == 0);
  const Floats d;
  VF sums[kMaxRmsRows];
  const int64_t width = job.width;
  int64_t count = 0;
  for (int64_t t = 0; t < job.tokens; ++t) {
    const char* row = job.x.data + t * job.token_stride_bytes;
    for (int64_t h = 0; h < job.heads; ++h, row += job.x.stride_bytes)
      sums[count++] = lanes_of_sum<In, Sum::squares>(reinterpret_cast<const In*>(row), width);
  }
  for (int64_t r = count; r % kLanes != 0; ++r) sums[r] = hn::Set(d, 1.0F);  // any sound sum will do
  for (int64_t first = 0; first < count; first += kLanes) {
    const VF total = sum_each<kLanes>(sums + first);
    const VF squares = hn::MulAdd(total, hn::Set(d, 1 / static_cast<float>(width)), hn::Set(d, job.epsilon));
    hn::StoreU(hn::Div(hn::Set(d, job.scale), hn::Sqrt(squares)), d, job.factors + first);
    if (HWY_LIKELY(hn::AllTrue(d, hn::And(hn::Ge(squares, hn::Set(d, kLeastSoundSquare)), hn::IsFinite(squares)))))
      continue;
    HWY_ALIGN float mean_squares[kLanes];
    hn::Store(squares, d, mean_squares);
    redo_in_f64(job, first, mean_squares);
  }
}

[[maybe_unused]] void rms(const RmsJob& job) {
  with_value_type(job.x.type, [&]<class In>(In) POSENC_INLINE { rms_typed<In>(job); });
}

}  // namespace
}  // namespace posenc::detail::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace posenc::detail {
const Kernel<SumJob> sum_rows = POSENC_BY_TARGET(sum);
const Kernel<WideSumJob, WideSums> sum_in_f64 = POSENC_BY_TARGET(sum_wide);
const Kernel<RmsJob> rms_factors = POSENC_BY_TARGET(rms);
}  // namespace posenc::detail
#endif
