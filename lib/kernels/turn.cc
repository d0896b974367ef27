// The rotary row loop.

#include "core/highway_targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/turn.cc"
#include <hwy/foreach_target.h>

#include "kernels/loops-inl.h"

HWY_BEFORE_NAMESPACE();
namespace posenc::detail::HWY_NAMESPACE {
namespace {

// A vector's worth of pairs: their phasors, which stay in registers while the heads go by, and how to turn them.
template <Pairing kPairing>
struct Unit {
  HWY_INLINE Unit() {}  // NOLINT(modernize-use-equals-default): see Pair

  template <class Where>
  HWY_INLINE void set(const float* cosines, const float* sines, Where where) {
    cos = load(cosines, where);
    sin = load(sines, where);
  }

  template <class In, class Where>
  HWY_INLINE Pair turn(const In* row, int64_t partner, Where where) const {
    return turned(load_pairs < kPairing == Pairing::half ? Channels::half : Channels::adjacent > (row, partner, where),
                  cos, sin);
  }

  template <class Out, class Where>
  static HWY_INLINE void write(Pair y, Out* row, int64_t partner, Where where, bool streaming) {
    store(y.a, row, where, streaming);
    store(y.b, row + partner, where, streaming);
  }

  VF cos;
  VF sin;
};

// Adjacent pairs stay side by side. With the sine's sign folded in, both members turn as a second member does.
template <>
struct Unit<Pairing::adjacent> {
  HWY_INLINE Unit() {}  // NOLINT(modernize-use-equals-default): see Pair

  template <class Where>
  HWY_INLINE void set(const float* cosines, const float* sines, Where where) {
    const VF c = load(cosines, where);
    const VF s = load(sines, where);
    cos = zip(c, c);
    sin = zip(hn::Neg(s), s);
  }

  template <class In, class Where>
  HWY_INLINE Pair turn(const In* row, int64_t /*partner*/, Where where) const {
    const VF a = in_register(load(row, zipped(where, 0)));
    const VF b = in_register(load(row, zipped(where, 1)));
    return {turned_second(hn::Reverse2(Floats(), a), a, cos.a, sin.a),
            turned_second(hn::Reverse2(Floats(), b), b, cos.b, sin.b)};
  }

  template <class Out, class Where>
  static HWY_INLINE void write(Pair y, Out* row, int64_t /*partner*/, Where where, bool streaming) {
    store(y.a, row, zipped(where, 0), streaming);
    store(y.b, row, zipped(where, 1), streaming);
  }

  Pair cos;
  Pair sin;
};

constexpr int64_t kMostPairs = 128;  // in one pass over the heads
constexpr int64_t kManyUnits = 0;

// Turns pairs [first, first + last.at + a vector) of every row, in kUnits vectors. A few units stay in registers, and
// many on the stack. The last may overlap the one before it, so those two are both read before either is written.
// The rest go in order, as the hardware's prefetcher likes.
template <class In, class Out, Pairing kPairing, int64_t kUnits, bool kStreaming = false, class Last>
HWY_NOINLINE void turn_columns(const TurnJob& job, int64_t first, Last last) {
  using Turner = Unit<kPairing>;
  constexpr int64_t kInStep = kPairing == Pairing::half ? 1 : 2;  // elements a pair
  constexpr int64_t kOutStep = kPairing == Pairing::adjacent ? 2 : 1;
  const int64_t count = kUnits == kManyUnits ? (last.at + 2 * kLanes - 1) / kLanes : kUnits;
  const int64_t in_stride = job.in.stride;
  const int64_t out_stride = job.out.stride;
  const int64_t in_partner = job.in_partner;
  const int64_t out_partner = job.out_partner;
  const int64_t lookahead = job.lookahead;
  const auto each_but = [&](int64_t left_out, const auto& visit) POSENC_INLINE {
    for (int64_t u = 0; kUnits == kManyUnits && u < count - left_out; ++u) visit(u);
    unrolled<kUnits>([&](int64_t u) POSENC_INLINE {
      if (u < kUnits - left_out) visit(u);
    });
  };
  const float* cos = job.cos + first;
  const float* sin = job.sin + first;
  for (int64_t t = 0; t < job.tokens; ++t, cos += job.phasor_stride, sin += job.phasor_stride) {
    Turner units[kUnits == kManyUnits ? kMostPairs / kLanes + 1 : kUnits];
    each_but(1, [&](int64_t u) POSENC_INLINE { units[u].set(cos, sin, Whole{u * kLanes}); });
    units[count - 1].set(cos, sin, last);
    const char* in = job.in.data + t * job.in_token_stride + kInStep * first * int64_t{sizeof(In)};
    char* out = job.out.data + t * job.out_token_stride + kOutStep * first * int64_t{sizeof(Out)};
    for (int64_t left = job.heads; left > 0; --left, in += in_stride, out += out_stride) {
      const auto* from = reinterpret_cast<const In*>(in);
      auto* to = reinterpret_cast<Out*>(out);
      if (HWY_UNLIKELY(lookahead != 0))
        prefetch_pairs<kInStep>(reinterpret_cast<const In*>(in + lookahead), in_partner, count * kLanes);
      each_but(2, [&](int64_t u) POSENC_INLINE {
        Turner::write(units[u].turn(from, in_partner, Whole{u * kLanes}), to, out_partner, Whole{u * kLanes},
                      kStreaming);
      });
      if constexpr (kUnits == 1) {
        Turner::write(units[0].turn(from, in_partner, last), to, out_partner, last, kStreaming);
      } else {
        const Whole before_last{(count - 2) * kLanes};
        const Pair y = units[count - 2].turn(from, in_partner, before_last);
        const Pair z = units[count - 1].turn(from, in_partner, last);
        Turner::write(y, to, out_partner, before_last, kStreaming);
        Turner::write(z, to, out_partner, last, kStreaming);
      }
    }
  }
}

template <class In, class Out, Pairing kPairing>
HWY_NOINLINE void turn_typed(const TurnJob& job) {
  if (job.pairs < kLanes) return turn_columns<In, Out, kPairing, 1>(job, 0, Partial{0, job.pairs});
  const auto many = job.out.streaming ? turn_columns<In, Out, kPairing, kManyUnits, true, Whole>
                                      : turn_columns<In, Out, kPairing, kManyUnits, false, Whole>;
  int64_t first = 0;
  for (; (job.heads > 1 || job.out.streaming) && job.pairs - first >= kMostPairs + kLanes; first += kMostPairs) {
    many(job, first, Whole{kMostPairs - kLanes});
  }
  for (; job.heads == 1 && !job.out.streaming && job.pairs - first > 8 * kLanes; first += 4 * kLanes) {
    turn_columns<In, Out, kPairing, 4>(job, first, Whole{3 * kLanes});  // one head has no use for units on the stack
  }
  const Whole last{job.pairs - first - kLanes};
  const int64_t units = (last.at + 2 * kLanes - 1) / kLanes;
  if (job.out.streaming && units > 1) return many(job, first, last);
  if constexpr (kLanes > 4 && std::is_same_v<In, Out>) {  // the usual heads of 96 to 256
    if (units == 8) return turn_columns<In, Out, kPairing, 8>(job, first, last);
    if (units == 6) return turn_columns<In, Out, kPairing, 6>(job, first, last);
  }
  if (units > 4) return many(job, first, last);
  if (units == 4) return turn_columns<In, Out, kPairing, 4>(job, first, last);
  if (units == 3) return turn_columns<In, Out, kPairing, 3>(job, first, last);
  return units == 2 ? turn_columns<In, Out, kPairing, 2>(job, first, last)
                    : turn_columns<In, Out, kPairing, 1>(job, first, last);
}

void turn(const TurnJob& job) {
  with_output_type(job.out.type, [&]<class Out>(Out) POSENC_INLINE {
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
const Kernel<TurnJob> turn_rows = POSENC_BY_TARGET_WITH_BF16(turn);
}
#endif
