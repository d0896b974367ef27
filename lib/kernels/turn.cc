// The rotary row loop.

#include "core/highway_targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/turn.cc"
#include <hwy/foreach_target.h>

#include "kernels/lanes-inl.h"

HWY_BEFORE_NAMESPACE();
namespace posenc::detail::HWY_NAMESPACE {
namespace {

template <class In, class Out, Pairing kPairing>
HWY_NOINLINE void turn_typed(const TurnJob& shared) {
  const TurnJob job = shared;  // a copy that stores cannot alias
  const int64_t width = kPairing == Pairing::adjacent ? 2 * job.pairs : job.pairs;
  sweep(job.count, width, [&](int64_t r) POSENC_INLINE {
    const auto* in = reinterpret_cast<const In*>(job.in.data + r * job.in.stride);
    auto* out = reinterpret_cast<Out*>(job.out.data + r * job.out.stride);
    const float* cos = job.cos + r * job.phasor_stride;
    const float* sin = job.sin + r * job.phasor_stride;
    if constexpr (kPairing == Pairing::adjacent) {
      // With the sine's sign folded into the tile, both members of a pair are a second member.
      return Steps{[=](auto where) POSENC_INLINE {
                     const VF x = load(in, where);
                     return turned_second(hn::Reverse2(Floats(), x), x, load(cos, where), load(sin, where));
                   },
                   [=](auto where, VF y) POSENC_INLINE { store(y, out, where); }};
    } else {
      constexpr Channels kRead = kPairing == Pairing::half ? Channels::half : Channels::adjacent;
      return Steps{[=, partner = job.in_partner](auto where) POSENC_INLINE {
                     return turned(load_pairs<kRead>(in, partner, where), load(cos, where), load(sin, where));
                   },
                   [=, second = out + job.out_partner](auto where, Pair y) POSENC_INLINE {
                     store(y.a, out, where);
                     store(y.b, second, where);
                   }};
    }
  });
}

void turn(const TurnJob& job) {
  with_value_type(job.out.type, [&]<class Out>(Out) POSENC_INLINE {
    if (job.pairing == Pairing::deinterleave) return turn_typed<float, Out, Pairing::deinterleave>(job);
    with_value_type(job.in.type, [&]<class In>(In) POSENC_INLINE {
      if (job.pairing == Pairing::half) return turn_typed<In, Out, Pairing::half>(job);
      turn_typed<In, Out, Pairing::adjacent>(job);
    });
  });
}

}  // namespace
}  // namespace posenc::detail::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace posenc::detail {
const Kernel<TurnJob> turn_rows = POSENC_BY_TARGET(turn);
}
#endif
