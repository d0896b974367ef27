// What rotate.cc does to one head.

#if defined(POSENC_HEAD_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef POSENC_HEAD_INL_H
#undef POSENC_HEAD_INL_H
#else
#define POSENC_HEAD_INL_H
#endif

#include "kernels/loops-inl.h"
#include "kernels/rotate.h"

HWY_BEFORE_NAMESPACE();
namespace posenc::detail::HWY_NAMESPACE {

// A norm's gain for one head: offset + gain, or 1 if there is none.
struct GainRow {
  template <class Where>
  HWY_INLINE VF at(Where where) const {
    return values.data == nullptr ? hn::Set(Floats(), 1.0F) : hn::Add(load(values, where), hn::Set(Floats(), offset));
  }

  AnyRow values;
  float offset;
};

// A unit is a vector's worth of pairs: two vectors of the head. These are what multiply them.
template <Turn kTurn, bool kNormed>
struct Unit {
  static constexpr bool kSpread = kTurn == Turn::adjacent;
  static constexpr int64_t kRegisters = kSpread || kNormed ? 4 : 2;

  HWY_INLINE Unit() {}  // NOLINT(modernize-use-equals-default): see Pair

  // `gains` lie as the input does. Folded into the phasors, they cost a head nothing.
  template <class Where>
  HWY_INLINE Unit(const PhasorRows& phasors, Where where, Pair gains) {
    if constexpr (kSpread) {
      cos = {load(phasors.cos, zipped(where, 0)), load(phasors.cos, zipped(where, 1))};
      sin = {load(phasors.sin, zipped(where, 0)), load(phasors.sin, zipped(where, 1))};
    } else {
      cos.a = cos.b = in_register(load(phasors.cos, where));
      sin.a = sin.b = in_register(load(phasors.sin, where));
    }
    if constexpr (kNormed) {
      const Pair own = members(gains);
      const Pair others = partners(own);
      cos = {hn::Mul(cos.a, own.a), hn::Mul(cos.b, own.b)};
      sin = {hn::Mul(sin.a, others.a), hn::Mul(sin.b, others.b)};
    }
  }

  // Takes the two vectors as they lie in the input, and gives them as they lie in the output. Adjacent pairs stay side
  // by side: with the sine's sign folded in, both members turn as a second member does.
  HWY_INLINE Pair turn(Pair vectors) const {
    const Pair x = members(vectors);
    const Pair other = partners(x);
    const Pair y{kSpread ? turned_second(other.a, x.a, cos.a, sin.a) : turned_first(x.a, other.a, cos.a, sin.a),
                 turned_second(other.b, x.b, cos.b, sin.b)};
    return kTurn == Turn::interleave ? zip(y.a, y.b) : y;
  }

  static HWY_INLINE Pair members(Pair vectors) {
    return kTurn == Turn::deinterleave ? unzip(vectors.a, vectors.b) : vectors;
  }
  // In each lane, the other member of that lane's pair.
  static HWY_INLINE Pair partners(Pair x) {
    return kSpread ? Pair{hn::Reverse2(Floats(), x.a), hn::Reverse2(Floats(), x.b)} : Pair{x.b, x.a};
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
template <class In, class Out, Turn kTurn, bool kNormed>
struct Head {
  static constexpr bool kReadsSideBySide = kTurn == Turn::adjacent || kTurn == Turn::deinterleave;
  static constexpr bool kWritesSideBySide = kTurn == Turn::adjacent || kTurn == Turn::interleave;

  template <class Where>
  static HWY_INLINE Pair gains_of(const GainRow& gain, Where where, int64_t partner) {
    if constexpr (!kNormed) return {hn::Zero(Floats()), hn::Zero(Floats())};
    return {gain.at(place<kReadsSideBySide>(where, 0, partner)), gain.at(place<kReadsSideBySide>(where, 1, partner))};
  }

  template <class Where>
  HWY_INLINE Pair turn(const Unit<kTurn, kNormed>& unit, Where where) const {
    const auto vector = [&](int64_t which) POSENC_INLINE {
      const VF x = load(in, place<kReadsSideBySide>(where, which, in_partner));
      return kNormed ? hn::Mul(x, hn::Set(Floats(), factor)) : in_register(x);
    };
    return unit.turn({vector(0), vector(1)});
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
  GainRow gain;  // from the first pair's channel on
  float factor;  // the norm's
};

// Copies bits between rows that are apart.
HWY_INLINE void copy_bytes(const char* from, char* to, int64_t bytes, bool streaming) {
  constexpr int64_t kStep = 2 * sizeof(float) * kLanes;
  const auto copy = [&](auto d, int64_t at) POSENC_INLINE {
    store_lanes(d, hn::LoadU(d, reinterpret_cast<const uint8_t*>(from) + at), reinterpret_cast<uint8_t*>(to) + at,
                streaming);
  };
  const hn::Repartition<uint8_t, Floats> whole;
  int64_t at = 0;
  for (; at + kStep <= bytes; at += kStep) copy(whole, at), copy(whole, at + kStep / 2);
  if (HWY_LIKELY(at == bytes)) return;
  if (at + kStep / 2 <= bytes) copy(whole, at), at += kStep / 2;
  for (; at + kStreamedBytes <= bytes; at += kStreamedBytes) copy(hn::Full128<uint8_t>(), at);
  for (; at < bytes; at += 2) copy(hn::FixedTag<uint8_t, 2>(), at);
}

// The channels of a head that do not turn, where they need arithmetic or a conversion.
template <bool kNormed, class InRow, class OutRow>
HWY_INLINE void pass_through(InRow in, OutRow out, int64_t count, GainRow gain, float factor, bool streaming) {
  write_row(out, count, streaming, [&](auto where) POSENC_INLINE {
    const VF x = hn::Mul(load(in, where), hn::Set(Floats(), factor));
    return kNormed ? hn::Mul(x, gain.at(where)) : x;
  });
}

}  // namespace posenc::detail::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
