// The elementwise half of LayerNorm and RMSNorm.

#include "core/highway_targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/normalize.cc"
#include <hwy/foreach_target.h>

#include "kernels/lanes-inl.h"

HWY_BEFORE_NAMESPACE();
namespace posenc::detail::HWY_NAMESPACE {
namespace {

template <class In, class Out>
HWY_NOINLINE void normalize_typed(const NormJob& shared) {
  const NormJob job = shared;  // a copy that stores cannot alias
  const Floats d;
  const VF gain_offset = hn::Set(d, job.gain_offset);
  sweep(job.count, job.width, [&](int64_t r) POSENC_INLINE {
    const VF center = hn::Set(d, job.centers ? job.centers[r] : 0.0F);
    const VF factor = hn::Set(d, job.factors[r]);
    return Steps{[&, center, factor, x = job.x.row<const In>(r)](auto where) POSENC_INLINE {
                   VF v = hn::Mul(hn::Sub(load(x, where), center), factor);
                   if (job.gain.data) v = hn::Mul(v, hn::Add(load_any(job.gain.type, job.gain.data, where), gain_offset));
                   return job.bias.data ? hn::Add(v, load_any(job.bias.type, job.bias.data, where)) : v;
                 },
                 writer<Out>(job.out, r)};
  });
}

void normalize(const NormJob& job) {
  with_value_type(job.x.type, [&]<class In>(In) POSENC_INLINE {
    with_value_type(job.out.type, [&]<class Out>(Out) POSENC_INLINE { normalize_typed<In, Out>(job); });
  });
}

}  // namespace
}  // namespace posenc::detail::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace posenc::detail {
const Kernel<NormJob> normalize_rows = POSENC_BY_TARGET(normalize);
}
#endif
