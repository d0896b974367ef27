// Scales a row, converts it, and adds or multiplies another.

#include "core/highway_targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/mix.cc"
#include <hwy/foreach_target.h>

#include "kernels/lanes-inl.h"

HWY_BEFORE_NAMESPACE();
namespace posenc::detail::HWY_NAMESPACE {
namespace {

template <class T>
HWY_INLINE const T* row_ahead(const MixJob& job, const Rows& rows, const Rows& next, int64_t r) {
  const int64_t later = r + job.rows_ahead;
  return later < job.count ? rows.row<const T>(later)
         : next.data       ? next.row<const T>(later - job.count)
                           : rows.row<const T>(r);
}

template <class In, class Out, Mix kMix, class Other>
HWY_NOINLINE void mix_typed(const MixJob& shared) {
  const MixJob job = shared;  // a copy that stores cannot alias
  sweep(job.count, job.width, [&](int64_t r) POSENC_INLINE {
    const In* x = job.x.row<const In>(r);
    const Other* y = kMix == Mix::copy ? nullptr : job.y.row<const Other>(r);
    const VF scale = hn::Set(Floats(), job.row_scales ? job.row_scales[r] : job.scale);
    const In* x_ahead = row_ahead<In>(job, job.x, job.next_x, r);
    const Out* out_ahead =
        job.next_out.data ? row_ahead<Out>(job, job.out, job.next_out, r) : reinterpret_cast<const Out*>(x);
    return Steps{[=](auto where) POSENC_INLINE {
                   hwy::Prefetch(x_ahead + where.at);
                   hwy::Prefetch(out_ahead + where.at);
                   if constexpr (kMix == Mix::add) return hn::MulAdd(load(x, where), scale, load(y, where));
                   const VF scaled = hn::Mul(load(x, where), scale);
                   return kMix == Mix::copy ? scaled : hn::Mul(scaled, load(y, where));
                 },
                 writer<Out>(job.out, r)};
  });
}

void mix(const MixJob& job) {
  const auto from = [&]<class In>(In) POSENC_INLINE {
    with_value_type(job.out.type, [&]<class Out>(Out) POSENC_INLINE {
      if (job.mix == Mix::copy) return mix_typed<In, Out, Mix::copy, float>(job);
      with_value_type(job.y.type, [&]<class Other>(Other) POSENC_INLINE {
        return job.mix == Mix::add ? mix_typed<In, Out, Mix::add, Other>(job)
                                   : mix_typed<In, Out, Mix::multiply, Other>(job);
      });
    });
  };
  return job.x.type == DType::i8 ? from(int8_t{}) : with_value_type(job.x.type, from);
}

}  // namespace
}  // namespace posenc::detail::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace posenc::detail {
const Kernel<MixJob> mix_rows = POSENC_BY_TARGET(mix);
}
#endif
