// Scales a row, converts it, and adds or multiplies another.

#include "core/highway_targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/mix.cc"
#include <hwy/foreach_target.h>

#include "kernels/lanes-inl.h"

HWY_BEFORE_NAMESPACE();
namespace posenc::detail::HWY_NAMESPACE {
namespace {

template <class In, class Out, Mix kMix>
HWY_NOINLINE void mix_typed(const MixJob& shared) {
  const MixJob job = shared;  // a copy that stores cannot alias
  sweep(job.count, job.width, [&](int64_t r) POSENC_INLINE {
    const In* x = job.x.row<const In>(r);
    const char* y = kMix == Mix::copy ? nullptr : job.y.row(r);
    const VF scale = hn::Set(Floats(), job.row_scales ? job.row_scales[r] : job.scale);
    const In* next_x = job.next_x.data ? job.next_x.row<const In>(r) : nullptr;
    const Out* next_out = job.next_out.data ? job.next_out.row<const Out>(r) : nullptr;
    return Steps{[=, y_type = job.y.type](auto where) POSENC_INLINE {
                   if (next_x != nullptr) hwy::Prefetch(next_x + where.at);
                   if (next_out != nullptr) hwy::Prefetch(next_out + where.at);
                   if constexpr (kMix == Mix::add) return hn::MulAdd(load(x, where), scale, load_any(y_type, y, where));
                   const VF scaled = hn::Mul(load(x, where), scale);
                   return kMix == Mix::copy ? scaled : hn::Mul(scaled, load_any(y_type, y, where));
                 },
                 writer<Out>(job.out, r)};
  });
}

void mix(const MixJob& job) {
  const auto from = [&]<class In>(In) POSENC_INLINE {
    with_value_type(job.out.type, [&]<class Out>(Out) POSENC_INLINE {
      if (job.mix == Mix::add) return mix_typed<In, Out, Mix::add>(job);
      return job.mix == Mix::copy ? mix_typed<In, Out, Mix::copy>(job) : mix_typed<In, Out, Mix::multiply>(job);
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
