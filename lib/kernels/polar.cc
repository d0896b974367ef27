// Gives real amplitudes their phases.

#include "core/highway_targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/polar.cc"
#include <hwy/foreach_target.h>

#include "kernels/loops-inl.h"

HWY_BEFORE_NAMESPACE();
namespace posenc::detail::HWY_NAMESPACE {
namespace {

template <class Out, bool kPlanes>
HWY_NOINLINE void polar_typed(const PolarJob& shared) {
  const PolarJob job = shared;  // a copy that stores cannot alias
  sweep(job.count, job.width, [&](int64_t r) POSENC_INLINE {
    return Steps{[&, x = job.amplitudes.row<const float>(r), row = r * job.phasor_stride](auto where) POSENC_INLINE {
                   const VF amplitude = load(x, where);
                   return Pair{hn::Mul(amplitude, load(job.cos + row, where)),
                               hn::Mul(amplitude, load(job.sin + row, where))};
                 },
                 [&, out = job.out.row<Out>(r)](auto where, Pair z) POSENC_INLINE {
                   if constexpr (!kPlanes) return store_zipped(z.a, z.b, out, where, job.out.streaming);
                   store(z.a, out, where, job.out.streaming);
                   store(z.b, out + job.plane_distance, where, job.out.streaming);
                 }};
  });
}

void polar(const PolarJob& job) {
  with_output_type(job.out.type, [&]<class Out>(Out) POSENC_INLINE {
    return job.planes ? polar_typed<Out, true>(job) : polar_typed<Out, false>(job);
  });
}

}  // namespace
}  // namespace posenc::detail::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace posenc::detail {
const Kernel<PolarJob> polar_rows = POSENC_BY_TARGET_WITH_BF16(polar);
}
#endif
