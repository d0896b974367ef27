#include "kernels/polar.h"

#include "core/highway_targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/polar.cc"
#include <hwy/foreach_target.h>

#include "kernels/loops-inl.h"

HWY_BEFORE_NAMESPACE();
namespace posenc::detail::HWY_NAMESPACE {
namespace {

template <class Out, bool kPlanes>
HWY_NOINLINE void polar_typed(const PolarJob& job) {
  const bool streaming = job.out.streaming;
  const int64_t plane_distance = job.plane_distance;
  for (int64_t r = 0; r < job.count; ++r) {
    const auto* x = job.amplitudes.row<const float>(r);
    auto* out = job.out.row<Out>(r);
    const PhasorRows phasors = job.phasors.from(r, 0);
    compute_then_write(
        job.width,
        [&](auto where) POSENC_INLINE {
          const VF amplitude = load(x, where);
          return Pair{hn::Mul(amplitude, load(phasors.cos, where)), hn::Mul(amplitude, load(phasors.sin, where))};
        },
        [&](auto where, Pair z) POSENC_INLINE {
          if constexpr (!kPlanes) return store_zipped(z.a, z.b, out, where, streaming);
          store_two(z, out, where, shifted(where, plane_distance), streaming);
        });
  }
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
}  // namespace posenc::detail
#endif
