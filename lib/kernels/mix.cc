// Scales a row, converts it, and adds or multiplies another.

#include "core/highway_targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/mix.cc"
#include <hwy/foreach_target.h>

#include "kernels/loops-inl.h"

HWY_BEFORE_NAMESPACE();
namespace posenc::detail::HWY_NAMESPACE {
namespace {

// Where one row is. Finding that is kept out of the many typed loops.
struct Place {
  const void* x;
  const void* y;
  void* out;
  const void* x_ahead;
  const void* out_ahead;
  float scale;
};

template <class In, class Out, Mix kMix, class Other>
HWY_NOINLINE void mix_typed(const Place* places, int64_t count, int64_t width, bool streaming) {
  sweep(count, width, [&](int64_t r) POSENC_INLINE {
    const Place row = places[r];
    return Steps{[row, scale = hn::Set(Floats(), row.scale)](auto where) POSENC_INLINE {
                   hwy::Prefetch(static_cast<const In*>(row.x_ahead) + where.at);
                   hwy::Prefetch(static_cast<const Out*>(row.out_ahead) + where.at);
                   const VF x = load(static_cast<const In*>(row.x), where);
                   if constexpr (kMix == Mix::copy) return hn::Mul(x, scale);
                   const VF y = load(static_cast<const Other*>(row.y), where);
                   return kMix == Mix::add ? hn::MulAdd(x, scale, y) : hn::Mul(hn::Mul(x, scale), y);
                 },
                 [row, streaming](auto where, VF v)
                     POSENC_INLINE { store(v, static_cast<Out*>(row.out), where, streaming); }};
  });
}

auto choose_loop(const MixJob& job) {
  void (*loop)(const Place*, int64_t, int64_t, bool) = nullptr;
  const auto from = [&]<class In>(In) POSENC_INLINE {
    with_output_type(job.out.type, [&]<class Out>(Out) POSENC_INLINE {
      with_value_type(job.y.type, [&]<class Other>(Other) POSENC_INLINE {
        if (job.mix == Mix::copy) loop = mix_typed<In, Out, Mix::copy, float>;
        if (job.mix == Mix::add) loop = mix_typed<In, Out, Mix::add, Other>;
        if (job.mix == Mix::multiply) loop = mix_typed<In, Out, Mix::multiply, Other>;
      });
    });
  };
  job.x.type == DType::i8 ? from(int8_t{}) : with_value_type(job.x.type, from);
  return loop;
}

void mix(const MixJob& job) {
  constexpr int64_t kAtOnce = 16;
  const auto loop = choose_loop(job);
  Place places[kAtOnce];
  for (int64_t first = 0; first < job.count; first += kAtOnce) {
    const int64_t count = HWY_MIN(kAtOnce, job.count - first);
    for (int64_t r = first; r < first + count; ++r) {
      Place& place = places[r - first];
      const char* x = job.x.row(r);
      place = {x, job.y.row(r), job.out.row(r), x, x, job.row_scales ? job.row_scales[r] : job.scale};
      const int64_t later = r + job.rows_ahead;
      if (later == r || (later >= job.count && job.next_x.data == nullptr)) continue;
      place.x_ahead = later < job.count ? job.x.row(later) : job.next_x.row(later - job.count);
      if (job.next_out.data != nullptr)
        place.out_ahead = later < job.count ? job.out.row(later) : job.next_out.row(later - job.count);
    }
    loop(places, count, job.width, job.out.streaming);
  }
}

}  // namespace
}  // namespace posenc::detail::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace posenc::detail {
const Kernel<MixJob> mix_rows = POSENC_BY_TARGET_WITH_BF16(mix);
}
#endif
