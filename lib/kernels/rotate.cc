// One template for every head, and the choice among its loops.

#include "kernels/rotate.h"

#include "core/highway_targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/rotate.cc"
#include <hwy/foreach_target.h>

#include "kernels/loops-inl.h"

HWY_BEFORE_NAMESPACE();
namespace posenc::detail::HWY_NAMESPACE {
namespace {

enum class Norm {
  none,
  f32_gain,  // with no offset
  any,       // any gain, or none
};

// What multiplies a head's values before they turn: factor * (offset + gain).
template <Norm kNorm>
struct Multiplier {
  HWY_INLINE Multiplier(const RotateShape::Gain& form, const char* gain, const float* factor)
      : gain_{const_cast<char*>(gain), form.type},
        offset_(hn::Set(Floats(), form.offset)),
        factor_(hn::Set(Floats(), kNorm == Norm::none ? 1.0F : *factor)) {}

  template <class Row, class Where>
  HWY_INLINE VF load_times(Row row, Where where) const {
    if constexpr (kNorm == Norm::none) return in_register(load(row, where));
    const VF x = hn::Mul(load(row, where), factor_);
    if constexpr (kNorm == Norm::f32_gain) return hn::Mul(x, load(as_row<float>(gain_.data, gain_.type), where));
    return gain_.data == nullptr ? x : hn::Mul(x, hn::Add(load(gain_, where), offset_));
  }

 private:
  AnyRow gain_;
  VF offset_;
  VF factor_;
};

// The phasors of a unit, which is a vector's worth of pairs.
template <Turn kTurn>
struct Unit {
  static constexpr int64_t kRegisters = 2;

  HWY_INLINE Unit() {}  // NOLINT(modernize-use-equals-default): see Pair
  template <class Where>
  HWY_INLINE Unit(const PhasorRows& phasors, Where where)
      : cos(in_register(load(phasors.cos, where))), sin(in_register(load(phasors.sin, where))) {}

  // Takes the unit's two vectors as they lie in the input, and gives them as they lie in the output.
  HWY_INLINE Pair turn(Pair x) const {
    const Pair y = turned(kTurn == Turn::deinterleave ? unzip(x.a, x.b) : x, cos, sin);
    return kTurn == Turn::interleave ? zip(y.a, y.b) : y;
  }

  VF cos;
  VF sin;
};

// Adjacent pairs stay side by side. With the sine's sign folded in, both members turn as a second member does.
template <>
struct Unit<Turn::adjacent> {
  static constexpr int64_t kRegisters = 4;

  HWY_INLINE Unit() {}  // NOLINT(modernize-use-equals-default): see Pair
  template <class Where>
  HWY_INLINE Unit(const PhasorRows& phasors, Where where)
      : cos(load(phasors.cos, zipped(where, 0)), load(phasors.cos, zipped(where, 1))),
        sin(load(phasors.sin, zipped(where, 0)), load(phasors.sin, zipped(where, 1))) {}

  HWY_INLINE Pair turn(Pair x) const {
    return {turned_second(hn::Reverse2(Floats(), x.a), x.a, cos.a, sin.a),
            turned_second(hn::Reverse2(Floats(), x.b), x.b, cos.b, sin.b)};
  }

  Pair cos;
  Pair sin;
};

// Where vector 0 or 1 of a unit lies in a head.
template <bool kSideBySide, class Where>
HWY_INLINE Where place(Where unit, int64_t vector, int64_t partner) {
  return kSideBySide ? zipped(unit, vector) : shifted(unit, vector * partner);
}

// The pairs of one head.
template <class In, class Out, Turn kTurn, Norm kNorm>
struct Head {
  static constexpr bool kReadsSideBySide = kTurn == Turn::adjacent || kTurn == Turn::deinterleave;
  static constexpr bool kWritesSideBySide = kTurn == Turn::adjacent || kTurn == Turn::interleave;

  template <class Where>
  HWY_INLINE Pair turn(const Unit<kTurn>& unit, Where where) const {
    return unit.turn({multiplier.load_times(in, place<kReadsSideBySide>(where, 0, in_partner)),
                      multiplier.load_times(in, place<kReadsSideBySide>(where, 1, in_partner))});
  }

  template <class Where>
  HWY_INLINE void write(Pair y, Where where, bool streaming) const {
    store_two(y, out, place<kWritesSideBySide>(where, 0, out_partner), place<kWritesSideBySide>(where, 1, out_partner),
              streaming);
  }

  decltype(as_row<In>(nullptr, {})) in;
  decltype(as_row<Out>(nullptr, {})) out;
  int64_t in_partner;
  int64_t out_partner;
  const Multiplier<kNorm>& multiplier;
};

template <class T>
HWY_INLINE int64_t bytes_of(int64_t channels, DType type) {
  return channels * (std::is_same_v<T, Any> ? size_of(type) : int64_t{sizeof(T)});
}

// Copies bits, two bytes or more of them.
HWY_INLINE void copy_bytes(const char* from, char* to, int64_t bytes, bool streaming) {
  const auto copy = [&](auto d, int64_t at) POSENC_INLINE {
    store_lanes(d, hn::LoadU(d, reinterpret_cast<const uint8_t*>(from) + at), reinterpret_cast<uint8_t*>(to) + at,
                streaming);
  };
  const hn::Repartition<uint8_t, Floats> whole;
  int64_t at = 0;
  for (; at + 8 * kLanes <= bytes; at += 8 * kLanes) copy(whole, at), copy(whole, at + 4 * kLanes);
  for (; at + 16 <= bytes; at += 16) copy(hn::Full128<uint8_t>(), at);
  for (; at < bytes; at += 2) copy(hn::FixedTag<uint8_t, 2>(), at);
}

// The channels of a head that do not turn.
template <class In, class Out, Norm kNorm>
HWY_INLINE void pass_through(const RotateShape& shape, const char* in, char* out, const char* gain, const float* factor,
                             bool streaming) {
  const int64_t first = shape.unrotated.begin;
  const int64_t count = shape.unrotated.size();
  in += bytes_of<In>(first, shape.in.type);
  out += bytes_of<Out>(first, shape.out.type);
  if (kNorm == Norm::none && std::is_same_v<In, Out> && shape.in.type == shape.out.type && shape.unrotated_scale == 1)
    return copy_bytes(in, out, bytes_of<In>(count, shape.in.type), streaming);
  const Multiplier<kNorm> multiplier(shape.gain, gain ? gain + first * size_of(shape.gain.type) : nullptr, factor);
  const VF scale = hn::Set(Floats(), shape.unrotated_scale);
  write_row(as_row<Out>(out, shape.out.type), count, streaming, [&](auto where) POSENC_INLINE {
    const VF x = multiplier.load_times(as_row<In>(in, shape.in.type), where);
    return kNorm == Norm::none ? hn::Mul(x, scale) : x;
  });
}

// Turns a head of any number of pairs, and reads its phasors as it goes.
template <class In, class Out, Turn kTurn, Norm kNorm>
HWY_INLINE void turn_any_width(const Head<In, Out, kTurn, kNorm>& head, const PhasorRows& phasors, int64_t pairs,
                               bool streaming) {
  const auto turn = [&](auto where) POSENC_INLINE { return head.turn({phasors, where}, where); };
  const auto write = [&](auto where, Pair y) POSENC_INLINE {
    HWY_UNLIKELY(streaming) ? head.write(y, where, true) : head.write(y, where, false);
  };
  if constexpr (kTurn == Turn::half || kTurn == Turn::adjacent) {
    compute_then_write(pairs, turn, write);
  } else {
    if (pairs < kLanes) return write(Partial{0, pairs}, turn(Partial{0, pairs}));
    Pair turned_units[kMaxReorderedPairs / kLanes];
    const int64_t units = (pairs + kLanes - 1) / kLanes;
    const auto unit = [&](int64_t u) POSENC_INLINE { return Whole{HWY_MIN(u * kLanes, pairs - kLanes)}; };
    for (int64_t u = 0; u < units; ++u) turned_units[u] = turn(unit(u));
    for (int64_t u = 0; u < units; ++u) write(unit(u), turned_units[u]);
  }
}

// Turns a head of kUnits units, of which the first kHeld have their phasors in registers. The last unit may overlap
// the one before it, so those two are both read before either is written.
template <int64_t kUnits, int64_t kHeld, class In, class Out, Turn kTurn, Norm kNorm>
HWY_INLINE void turn_unrolled(const Head<In, Out, kTurn, kNorm>& head, const Unit<kTurn>* held,
                              const PhasorRows& phasors, Whole last) {
  Pair before_last;
  unrolled<kUnits>([&](auto u) POSENC_INLINE {
    const Whole where = u == kUnits - 1 ? last : Whole{u * kLanes};
    Pair y;
    if constexpr (u < kHeld) {
      y = head.turn(held[u], where);
    } else {
      y = head.turn({phasors, where}, where);
    }
    if constexpr (u == kUnits - 2) before_last = y;
    if constexpr (u == kUnits - 1 && u > 0) head.write(before_last, Whole{(u - 1) * kLanes}, false);
    if constexpr (u != kUnits - 2) head.write(y, where, false);
  });
}

constexpr int64_t kAnyWidth = 0;

// How many units' phasors fit in the registers that the arithmetic leaves.
template <class Out, Turn kTurn, Norm kNorm>
constexpr int64_t units_held(int64_t units) {
  constexpr int64_t kRegisters = HWY_ARCH_X86 && kLanes < 16 ? 16 : 32;
  constexpr int64_t kWorking = 6 + (kNorm == Norm::none ? 0 : 2) + (std::is_same_v<Out, bf16> ? 4 : 0);
  return HWY_MIN(units, (kRegisters - kWorking) / Unit<kTurn>::kRegisters);
}

// With a fixed number of units, it neither streams nor has unrotated channels.
template <class In, class Out, Turn kTurn, Norm kNorm, int64_t kUnits>
HWY_NOINLINE void rotate_heads(const RotateShape& shape, const RotateBox& box) {
  constexpr int64_t kHeld = units_held<Out, kTurn, kNorm>(kUnits);
  // Copies, which the stores cannot alias.
  const RotateShape::Side from = shape.in;
  const RotateShape::Side to = shape.out;
  const RotateShape::Gain gain_form = kNorm == Norm::none ? RotateShape::Gain{} : shape.gain;
  const int64_t pairs = shape.pairs;
  const int64_t lookahead = shape.lookahead_bytes;
  const int64_t heads = box.heads;
  const bool streaming =
      kUnits == kAnyWidth && shape.streaming && reinterpret_cast<uintptr_t>(box.out) % kStreamedBytes == 0;
  const bool has_unrotated = kUnits == kAnyWidth && shape.unrotated.size() > 0;
  const int64_t in_offset = bytes_of<In>(from.channel, from.type);
  const int64_t out_offset = bytes_of<Out>(to.channel, to.type);
  const Whole last{pairs - kLanes};

  PhasorRows phasors = box.phasors;
  const float* factor = kNorm == Norm::none ? nullptr : box.factors;
  const char* token_in = box.in + in_offset;
  char* token_out = box.out + out_offset;
  for (int64_t tokens = box.tokens; tokens > 0; --tokens) {
    Unit<kTurn> held[kHeld + 1];
    unrolled<kHeld>([&](auto u) POSENC_INLINE { held[u] = {phasors, u == kUnits - 1 ? last : Whole{u * kLanes}}; });
    const char* in = token_in;
    char* out = token_out;
    const char* gain = kNorm == Norm::none ? nullptr : box.gain;
    for (int64_t left = heads; left > 0; --left) {
      if (HWY_UNLIKELY(lookahead != 0)) {
        const int64_t channels = 2 * pairs + (has_unrotated ? shape.unrotated.size() : 0);
        for (int64_t at = 0; at < channels; at += 4 * kLanes) prefetch<4>(as_row<In>(in + lookahead, from.type), at);
      }
      const Multiplier<kNorm> multiplier(gain_form, gain ? gain + from.channel * size_of(gain_form.type) : nullptr,
                                         factor);
      const Head<In, Out, kTurn, kNorm> head{as_row<In>(in, from.type), as_row<Out>(out, to.type), from.partner,
                                             to.partner, multiplier};
      if constexpr (kUnits == kAnyWidth) {
        if (pairs > 0) turn_any_width(head, phasors, pairs, streaming);
        if (has_unrotated)
          pass_through<In, Out, kNorm>(shape, in - in_offset, out - out_offset, gain, factor, streaming);
      } else {
        turn_unrolled<kUnits, kHeld>(head, held, phasors, last);
      }
      in += from.head_stride_bytes;
      out += to.head_stride_bytes;
      if constexpr (kNorm != Norm::none) ++factor, gain += gain_form.head_stride_bytes;
    }
    token_in += from.token_stride_bytes;
    token_out += to.token_stride_bytes;
    phasors = phasors.from(1, 0);
  }
}

// The unrolled loops are for the usual heads of 32 to 256 channels, in one type or on their way into a cache.
template <class In, class Out, Turn kTurn, Norm kNorm>
HWY_INLINE RotateLoop loop_for_width(const RotateShape& shape) {
  constexpr bool kInPlaceTurn = kTurn == Turn::half || kTurn == Turn::adjacent;
  constexpr bool kUsualTypes = std::is_same_v<In, float> || (std::is_same_v<In, Out> && !std::is_same_v<In, Any>);
  if constexpr (kInPlaceTurn && kUsualTypes && kNorm != Norm::any) {
    if (shape.pairs >= kLanes && shape.unrotated.size() == 0 && !shape.streaming) {
      const int64_t units = (shape.pairs + kLanes - 1) / kLanes;
      if (units == 8) return rotate_heads<In, Out, kTurn, kNorm, 8>;
      if (units == 4) return rotate_heads<In, Out, kTurn, kNorm, 4>;
      if (units == 2) return rotate_heads<In, Out, kTurn, kNorm, 2>;
      if constexpr (kNorm == Norm::none && std::is_same_v<In, Out> && kLanes > 4) {
        if (units == 6) return rotate_heads<In, Out, kTurn, kNorm, 6>;
        if (units == 3) return rotate_heads<In, Out, kTurn, kNorm, 3>;
        if (units == 1) return rotate_heads<In, Out, kTurn, kNorm, 1>;
      }
    }
  }
  return rotate_heads<In, Out, kTurn, kNorm, kAnyWidth>;
}

template <class In, class Out, Turn kTurn>
HWY_INLINE RotateLoop loop_for_norm(const RotateShape& shape) {
  if (!shape.normed) return loop_for_width<In, Out, kTurn, Norm::none>(shape);
  if constexpr (!std::is_same_v<In, Any> && kTurn != Turn::deinterleave) {
    if (shape.has_gain && shape.gain.type == DType::f32 && shape.gain.offset == 0)
      return loop_for_width<In, Out, kTurn, Norm::f32_gain>(shape);
  }
  return loop_for_width<In, Out, kTurn, Norm::any>(shape);
}

template <Turn kTurn>
HWY_INLINE RotateLoop loop_for_types(const RotateShape& shape) {
  return with_output_type(shape.out.type, [&]<class Out>(Out) POSENC_INLINE {
    return with_value_type(shape.in.type, [&]<class In>(In) POSENC_INLINE {
      if constexpr (kCommonMix<In, Out> && kTurn != Turn::interleave) {
        return loop_for_norm<In, Out, kTurn>(shape);
      } else {
        return loop_for_norm<Any, Any, kTurn>(shape);
      }
    });
  });
}

RotateLoop choose_loop(const RotateShape& shape) {
  if (shape.turn == Turn::half) return loop_for_types<Turn::half>(shape);
  if (shape.turn == Turn::adjacent) return loop_for_types<Turn::adjacent>(shape);
  return shape.turn == Turn::deinterleave ? loop_for_types<Turn::deinterleave>(shape)
                                          : loop_for_types<Turn::interleave>(shape);
}

}  // namespace
}  // namespace posenc::detail::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace posenc::detail {
const Kernel<RotateShape, RotateLoop> choose_rotate_loop = POSENC_BY_TARGET_WITH_BF16(choose_loop);

void fence_streaming_stores() { hwy::FlushStream(); }
}  // namespace posenc::detail
#endif
