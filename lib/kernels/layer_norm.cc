#include "kernels/layer_norm.h"

#include "core/highway_targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/layer_norm.cc"
#include <hwy/foreach_target.h>

#include "kernels/loops-inl.h"

HWY_BEFORE_NAMESPACE();
namespace posenc::detail::HWY_NAMESPACE {
namespace {

template <class Out, class Weight>
HWY_NOINLINE void normalize_typed(const LayerNormJob& job) {
  const auto* gain = job.gain.row<const Weight>(0);
  const auto* bias = job.bias.row<const Weight>(0);
  for (int64_t r = 0; r < job.count; ++r) {
    const auto* x = job.x.row<const float>(r);
    const auto* later_out = job.later_out.given() ? job.later_out.row<const Out>(r) : nullptr;
    const VF mean = hn::Set(Floats(), job.means[r]);
    const VF factor = hn::Set(Floats(), job.factors[r]);
    const auto compute = [&](auto where) POSENC_INLINE {
      VF v = hn::Mul(hn::Sub(load(x, where), mean), factor);
      if (HWY_LIKELY(gain != nullptr)) v = hn::Mul(v, load(gain, where));
      return HWY_LIKELY(bias != nullptr) ? hn::Add(v, load(bias, where)) : v;
    };
    write_row(job.out.row<Out>(r), job.width, job.out.streaming, compute, [&](int64_t at) POSENC_INLINE {
      if (later_out != nullptr) prefetch<kVectorsAtOnce>(later_out, at);
    });
  }
}

void normalize(const LayerNormJob& job) {
  with_value_type(job.gain.given() ? job.gain.type : job.bias.type, [&]<class Weight>(Weight) POSENC_INLINE {
    with_output_type(job.out.type, [&]<class Out>(Out) POSENC_INLINE { normalize_typed<Out, Weight>(job); });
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
