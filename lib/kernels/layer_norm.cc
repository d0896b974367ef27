#include "kernels/layer_norm.h"

#include "core/highway_targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/layer_norm.cc"
#include <hwy/foreach_target.h>

#include "kernels/loops-inl.h"

HWY_BEFORE_NAMESPACE();
namespace posenc::detail::HWY_NAMESPACE {
namespace {

template <class Out, class Weight, bool kGainAndBias>
HWY_NOINLINE void normalize_typed(const LayerNormJob& job) {
  const auto gain = as_row<Weight>(job.gain, 0);
  const auto bias = as_row<Weight>(job.bias, 0);
  const bool has_gain = job.gain.given();
  const bool has_bias = job.bias.given();
  for (int64_t r = 0; r < job.count; ++r) {
    const auto* x = job.x.row<const float>(r);
    const VF mean = hn::Set(Floats(), job.means[r]);
    const VF factor = hn::Set(Floats(), job.factors[r]);
    const auto compute = [&](auto where) POSENC_INLINE {
      VF v = hn::Mul(hn::Sub(load(x, where), mean), factor);
      if constexpr (kGainAndBias) return hn::MulAdd(v, load(gain, where), load(bias, where));
      if (has_gain) v = hn::Mul(v, load(gain, where));
      return has_bias ? hn::Add(v, load(bias, where)) : v;
    };
    write_row(job.out.row<Out>(r), job.width, job.out.streaming, compute, {job, r});
  }
}

void normalize(const LayerNormJob& job) {
  with_output_type(job.out.type, [&]<class Out>(Out) POSENC_INLINE {
    if (!job.gain.given() || !job.bias.given()) return normalize_typed<Out, Any, false>(job);
    with_value_type(job.gain.type,
                    [&]<class Weight>(Weight) POSENC_INLINE { normalize_typed<Out, Weight, true>(job); });
  });
}

}  // namespace
}  // namespace posenc::detail::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace posenc::detail {
const Kernel<LayerNormJob> normalize_rows = POSENC_BY_TARGET_WITH_BF16(normalize);
}  // namespace posenc::detail
#endif
