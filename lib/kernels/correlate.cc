#include "kernels/correlate.h"

#include "core/highway_targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/correlate.cc"
#include <hwy/foreach_target.h>

#include "kernels/loops-inl.h"

HWY_BEFORE_NAMESPACE();
namespace posenc::detail::HWY_NAMESPACE {
namespace {

template <class In, Channels kChannels>
HWY_NOINLINE void correlate_typed(const CorrelateJob& job) {
  const Floats d;
  for (int64_t r = 0; r < job.count; ++r) {
    const In* x = job.x.row<const In>(r);
    const PhasorRows guess = job.phasors.from(r, 0);
    Pair total{hn::Zero(d), hn::Zero(d)};
    accumulate(0, job.pairs, [&](auto where) POSENC_INLINE {
      const Pair z =
          turned(load_pairs<kChannels>(x, job.partner, where), load(guess.cos, where), hn::Neg(load(guess.sin, where)));
      total = {hn::Add(total.a, counted_once(z.a, where)), hn::Add(total.b, counted_once(z.b, where))};
    });
    job.real[r] = hn::ReduceSum(d, total.a);
    job.imaginary[r] = hn::ReduceSum(d, total.b);
  }
}

[[maybe_unused]] void correlate(const CorrelateJob& job) {
  with_value_type(job.x.type, [&]<class In>(In) POSENC_INLINE {
    return job.channels == Channels::half ? correlate_typed<In, Channels::half>(job)
                                          : correlate_typed<In, Channels::adjacent>(job);
  });
}

}  // namespace
}  // namespace posenc::detail::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace posenc::detail {
const Kernel<CorrelateJob> correlate_rows = POSENC_BY_TARGET(correlate);
}
#endif
