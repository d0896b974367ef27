// The elementwise half of LayerNorm and RMSNorm.

#include "core/highway_targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/normalize.cc"
#include <hwy/foreach_target.h>

#include "kernels/loops-inl.h"

HWY_BEFORE_NAMESPACE();
namespace posenc::detail::HWY_NAMESPACE {
namespace {

template <class In, class Out, class Weight, bool kCentered>
HWY_NOINLINE void normalize_typed(const NormJob& shared) {
  const NormJob job = shared;  // a copy that stores cannot alias
  const Floats d;
  const auto* gain = reinterpret_cast<const Weight*>(job.gain.data);
  const auto* bias = reinterpret_cast<const Weight*>(job.bias.data);
  const VF gain_offset = hn::Set(d, job.gain_offset);
  sweep(job.count, job.width, [&](int64_t r) POSENC_INLINE {
    const VF center = hn::Set(d, kCentered ? job.centers[r] : 0.0F);
    const VF factor = hn::Set(d, job.factors[r]);
    return Steps{[=, x = job.x.row<const In>(r)](auto where) POSENC_INLINE {
                   VF v = hn::Mul(kCentered ? hn::Sub(load(x, where), center) : load(x, where), factor);
                   if (HWY_LIKELY(gain != nullptr))
                     v = hn::Mul(v, kCentered ? load(gain, where) : hn::Add(load(gain, where), gain_offset));
                   return kCentered && HWY_LIKELY(bias != nullptr) ? hn::Add(v, load(bias, where)) : v;
                 },
                 writer<Out>(job.out, r)};
  });
}

void normalize(const NormJob& job) {
  with_value_type(job.gain.data ? job.gain.type : job.bias.type, [&]<class Weight>(Weight) POSENC_INLINE {
    with_output_type(job.out.type, [&]<class Out>(Out) POSENC_INLINE {
      if (job.centers != nullptr) return normalize_typed<float, Out, Weight, true>(job);
      with_value_type(job.x.type, [&]<class In>(In) POSENC_INLINE { normalize_typed<In, Out, Weight, false>(job); });
    });
  });
}

}  // namespace
}  // namespace posenc::detail::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace posenc::detail {
const Kernel<NormJob> normalize_rows = POSENC_BY_TARGET_WITH_BF16(normalize);
}
#endif
