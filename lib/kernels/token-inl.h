// What rotate.cc does for the heads of one token, for each kind of head.

#if defined(POSENC_TOKEN_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef POSENC_TOKEN_INL_H
#undef POSENC_TOKEN_INL_H
#else
#define POSENC_TOKEN_INL_H
#endif

#include <algorithm>

#include "kernels/head-inl.h"

HWY_BEFORE_NAMESPACE();
namespace posenc::detail::HWY_NAMESPACE {

// In place of a number of units.
inline constexpr int64_t kNoPairs = 0;
inline constexpr int64_t kShortUnit = -1;     // at most as many pairs as a vector has lanes
inline constexpr int64_t kSeveralUnits = -2;  // more pairs than that; with a norm, at most kMostNormedPairs
inline constexpr int64_t kAnyHead = -3;       // also one that streams, or has a gain of its own

inline constexpr int64_t kMostNormedPairs = 128;  // a head of 256, whose gains and phasors take 3 KiB of stack

// Each class below keeps what the heads of a token have in common. It is made once for a box, with the gain that they
// share; set() gives it a token's phasors, and turn() rotates one head.

// Heads of exactly kUnits units. As many as fit stay in registers while the heads go by. The rest are read again for
// each head or, with a gain in them, wait on the stack.
template <class In, class Out, Turn kTurn, bool kNormed, int64_t kUnits>
class TokenPhasors {
 public:
  using OwnHead = Head<In, Out, kTurn, kNormed>;

  HWY_INLINE TokenPhasors(int64_t pairs, int64_t /*partner*/, const GainRow& gain) {
    unrolled<kUnits>([&](auto u) POSENC_INLINE { gains_[u] = OwnHead::gains_of(gain, Whole{u * kLanes}, pairs); });
  }

  HWY_INLINE void set(const PhasorRows& phasors) {
    phasors_ = phasors;
    unrolled<kHeld>([&](auto u) POSENC_INLINE { held_[u] = {phasors, Whole{u * kLanes}, gains_[u]}; });
  }

  HWY_INLINE void turn(const OwnHead& head, bool /*streaming*/) const {
    constexpr bool kReorders = kTurn == Turn::deinterleave;  // so in place, all is read before any is written
    Pair y[kUnits + 1];
    unrolled<kUnits>([&](auto u) POSENC_INLINE {
      const Whole where{u * kLanes};
      if constexpr (u < kHeld) {
        y[u] = head.turn(held_[u], where);
      } else {
        y[u] = head.turn({phasors_, where, gains_[u]}, where);
      }
      if constexpr (!kReorders) head.write(y[u], where, false);
    });
    unrolled<kReorders ? kUnits : 0>([&](auto u) POSENC_INLINE { head.write(y[u], Whole{u * kLanes}, false); });
  }

 private:
  // For a unit's inputs, phasors and results; bf16's rounding constants; and results that wait to be written.
  static constexpr int64_t kWorkingRegisters =
      6 + (std::is_same_v<Out, bf16> ? 4 : 0) + (kTurn == Turn::deinterleave ? 2 * kUnits : 0);
  static constexpr int64_t kHeld =
      kNormed
          ? kUnits
          : std::clamp<int64_t>((kVectorRegisters - kWorkingRegisters) / Unit<kTurn, kNormed>::kRegisters, 0, kUnits);

  PhasorRows phasors_{};
  Pair gains_[kUnits + 1];  // + 1, since an array may not be empty
  Unit<kTurn, kNormed> held_[kHeld + 1];
};

// Where bf16 is rounded in software, a vector of it is cheapest as its even values and its odd ones. So the phasors are
// put in that order, once a token.
template <Turn kTurn, int64_t kUnits>
  requires(!kBf16Only && kUnits > 0 && (kTurn == Turn::adjacent || (kTurn == Turn::half && kUnits % 2 == 0)))
class TokenPhasors<bf16, bf16, kTurn, false, kUnits> {
 public:
  HWY_INLINE TokenPhasors(int64_t /*pairs*/, int64_t /*partner*/, const GainRow& /*gain*/) {}

  HWY_INLINE void set(const PhasorRows& phasors) {
    unrolled<kTurn == Turn::half ? kUnits / 2 : kUnits>([&](auto i) POSENC_INLINE {
      const Pair cos = load_pairs<Channels::adjacent>(phasors.cos, 0, Whole{i * kLanes});
      const Pair sin = load_pairs<Channels::adjacent>(phasors.sin, 0, Whole{i * kLanes});
      if constexpr (kTurn == Turn::half) phasors_[2 * i] = {cos.a, sin.a};
      phasors_[kTurn == Turn::half ? 2 * i + 1 : i] = {cos.b, sin.b};  // in a spread row, the odd sines have no minus
    });
  }

  HWY_INLINE void turn(const Head<bf16, bf16, kTurn, false>& head, bool /*streaming*/) const {
    using Format = Codec<bf16>;
    const auto by = [&](int64_t i, Pair x)
                        POSENC_INLINE { return turned(x, in_register(phasors_[i].a), in_register(phasors_[i].b)); };
    unrolled<kTurn == Turn::half ? kUnits / 2 : kUnits>([&](auto i) POSENC_INLINE {
      const int64_t at = 2 * i * kLanes;
      const Pair x = Format::decode_even_odd(head.in + at);
      if constexpr (kTurn == Turn::adjacent) {
        Format::encode_even_odd(by(i, x), head.out + at);
      } else {
        const Pair partners = Format::decode_even_odd(head.in + head.in_partner + at);
        const Pair even = by(2 * i, {x.a, partners.a});
        const Pair odd = by(2 * i + 1, {x.b, partners.b});
        Format::encode_even_odd({even.a, odd.a}, head.out + at);
        Format::encode_even_odd({even.b, odd.b}, head.out + head.out_partner + at);
      }
    });
  }

 private:
  Pair phasors_[kUnits];  // cos, sin
};

template <class In, class Out, Turn kTurn, bool kNormed>
class TokenPhasors<In, Out, kTurn, kNormed, kShortUnit> {
 public:
  using OwnHead = Head<In, Out, kTurn, kNormed>;

  HWY_INLINE TokenPhasors(int64_t pairs, int64_t partner, const GainRow& gain)
      : where_{0, pairs}, gains_(OwnHead::gains_of(gain, where_, partner)) {}

  HWY_INLINE void set(const PhasorRows& phasors) { unit_ = {phasors, where_, gains_}; }
  HWY_INLINE void turn(const OwnHead& head, bool /*streaming*/) const {
    head.write(head.turn(unit_, where_), where_, false);
  }

 private:
  Partial where_;
  Pair gains_;
  Unit<kTurn, kNormed> unit_;
};

// The last unit may overlap the one before it, so those two are both read before either is written.
template <class In, class Out, Turn kTurn, bool kNormed>
class TokenPhasors<In, Out, kTurn, kNormed, kSeveralUnits> {
 public:
  using OwnHead = Head<In, Out, kTurn, kNormed>;

  HWY_INLINE TokenPhasors(int64_t pairs, int64_t partner, const GainRow& gain)
      : before_last_{round_down(pairs - 1, kLanes) - kLanes}, last_{pairs - kLanes} {
    for (int64_t at = 0; kNormed && at <= before_last_.at; at += kLanes)
      gains_[at / kLanes] = OwnHead::gains_of(gain, Whole{at}, partner);
    last_gains_ = OwnHead::gains_of(gain, last_, partner);
  }

  HWY_INLINE void set(const PhasorRows& phasors) {
    phasors_ = phasors;
    for (int64_t at = 0; kNormed && at < before_last_.at; at += kLanes)
      units_[at / kLanes] = {phasors, Whole{at}, gains_[at / kLanes]};
    before_last_unit_ = {phasors, before_last_, kNormed ? gains_[before_last_.at / kLanes] : last_gains_};
    last_unit_ = {phasors, last_, last_gains_};
  }

  HWY_INLINE void turn(const OwnHead& head, bool /*streaming*/) const {
    const Unit<kTurn, kNormed>* unit = units_;
    for (Whole where{0}; where.at < before_last_.at; where.at += kLanes)
      head.write(kNormed ? head.turn(*unit++, where) : head.turn({phasors_, where, last_gains_}, where), where, false);
    const Pair y = head.turn(before_last_unit_, before_last_);
    const Pair z = head.turn(last_unit_, last_);
    head.write(y, before_last_, false);
    head.write(z, last_, false);
  }

 private:
  static constexpr int64_t kOnStack = kNormed ? kMostNormedPairs / kLanes : 1;

  Whole before_last_;
  Whole last_;
  PhasorRows phasors_{};
  Pair last_gains_;
  Unit<kTurn, kNormed> before_last_unit_;
  Unit<kTurn, kNormed> last_unit_;
  Pair gains_[kOnStack];
  Unit<kTurn, kNormed> units_[kOnStack];
};

// Nothing is kept: each head reads the phasors and its gain as it goes.
template <class In, class Out, Turn kTurn, bool kNormed>
class TokenPhasors<In, Out, kTurn, kNormed, kAnyHead> {
 public:
  HWY_INLINE TokenPhasors(int64_t pairs, int64_t /*partner*/, const GainRow& /*gain*/) : pairs_(pairs) {}

  HWY_INLINE void set(const PhasorRows& phasors) { phasors_ = phasors; }

  HWY_INLINE void turn(const Head<In, Out, kTurn, kNormed>& head, bool streaming) const {
    const int64_t pairs = pairs_;
    const PhasorRows phasors = phasors_;
    const auto turn = [&](auto where) POSENC_INLINE {
      return head.turn({phasors, where, head.gains_of(head.gain, where, head.in_partner)}, where);
    };
    const auto write = [&](auto where, Pair y) POSENC_INLINE { head.write(y, where, streaming); };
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

 private:
  int64_t pairs_;
  PhasorRows phasors_{};
};

}  // namespace posenc::detail::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
