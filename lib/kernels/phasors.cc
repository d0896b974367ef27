#include "kernels/phasors.h"

#include <numbers>

#include "core/highway_targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/phasors.cc"
#include <hwy/foreach_target.h>

#include "kernels/formats-inl.h"
#include "kernels/sincos-inl.h"

HWY_BEFORE_NAMESPACE();
namespace posenc::detail::HWY_NAMESPACE {
namespace {

HWY_INLINE Pair scaled(Pair p, float cos_scale, float sin_scale) {
  return {hn::Mul(p.a, hn::Set(Floats(), cos_scale)), hn::Mul(p.b, hn::Set(Floats(), sin_scale))};
}

// Stores what phasors_of(r), a function of the place in the row, gives for each of the job's tokens. kUsual: a row has
// at least a vector's worth of pairs.
template <bool kUsual = false, class PhasorsOf>
HWY_INLINE void write_phasors(const PhasorJob& job, PhasorLayout layout, bool streaming, const PhasorsOf& phasors_of) {
  const int64_t pairs = job.pairs.size();
  float* const cos = job.cos;
  float* const sin = job.sin;
  for (int64_t r = 0, row = 0; r < job.tokens.count; ++r, row += job.stride_floats) {
    const auto phasors_at = phasors_of(r);
    const auto write = [&](auto where, Pair p) POSENC_INLINE {
      if (layout == PhasorLayout::sin_cos) return store_zipped(p.b, p.a, sin + row, where, streaming);
      if (layout == PhasorLayout::cos_sin) return store_zipped(p.a, p.b, cos + row, where, streaming);
      if (layout == PhasorLayout::spread) {
        store_zipped(p.a, p.a, cos + row, where, false);
        return store_zipped(hn::Neg(p.b), p.b, sin + row, where, false);
      }
      if (layout != PhasorLayout::sines) store(p.a, cos + row, where, streaming);
      if (layout != PhasorLayout::cosines) store(p.b, sin + row, where, streaming);
    };
    if (!kUsual && pairs < kLanes) {
      write(Partial{0, pairs}, phasors_at(Partial{0, pairs}));
      continue;
    }
    // Each vector is written while the next is computed, so that the long chain of one overlaps the other's stores.
    Whole where{0};
    Pair p = phasors_at(where);
    while (where.at + kLanes < pairs) {
      const Whole next{HWY_MIN(where.at + kLanes, pairs - kLanes)};  // a ragged row's last vector overlaps this one
      const Pair q = phasors_at(next);
      write(where, p);
      where = next, p = q;
    }
    write(where, p);
  }
}

// The phase is bits 32 to 63 of position * fraction: the whole turns overflow and are gone.
template <bool kSeveralAxes>
HWY_INLINE VU phase_of(VI position, const int32_t* high, const int32_t* low) {
  const Ints d;
  // x86 multiplies the even lanes alone. Where all have one position, a second load brings the odd ones there for free.
  const auto even_lanes = [&](const int32_t* first)
                              POSENC_INLINE { return hn::BitCast(d, hn::MulEven(position, hn::LoadU(d, first))); };
  const VI carry = HWY_ARCH_X86 && !kSeveralAxes ? hn::InterleaveOdd(d, even_lanes(low), even_lanes(low + 1))
                                                 : hn::MulHigh(position, hn::LoadU(d, low));
  return hn::BitCast(Words(), hn::Add(hn::Mul(position, hn::LoadU(d, high)), carry));
}

// The usual jobs fix the layout and the streaming, and have no scale, at compile time.
template <bool kSeveralAxes, bool kUsual = false, PhasorLayout kLayout = PhasorLayout::planes, bool kStreaming = false>
HWY_NOINLINE void from_integers(const PhasorJob& job) {
  const Ints d;
  const Series::Reader positions = job.source.positions->reader(job.tokens.sequence, job.tokens.first);
  const Ladder& ladder = *job.source.ladder;
  const int32_t* high = ladder.high.data() + job.pairs.begin;
  const int32_t* low = ladder.low.data() + job.pairs.begin;
  const int32_t* axis = ladder.axis.data() + job.pairs.begin;
  const int64_t axes = kSeveralAxes ? job.source.positions->axes() : 1;
  const float scale = job.scale;
  int32_t coordinates[kMaxAxes];
  write_phasors<kUsual>(
      job, kUsual ? kLayout : job.layout, kUsual ? kStreaming : job.streaming, [&](int64_t r) POSENC_INLINE {
        for (int64_t a = 0; a < axes; ++a) {
          const auto position = static_cast<int32_t>(positions.integer(r, a));
          coordinates[a] = job.inverse ? -position : position;
        }
        return [&, first = hn::Set(d, coordinates[0])](auto where) POSENC_INLINE {
          VI p = first;
          for (int32_t a = 1; a < axes; ++a) {
            p = hn::IfThenElse(hn::Eq(hn::LoadU(d, axis + where.at), hn::Set(d, a)), hn::Set(d, coordinates[a]), p);
          }
          const Pair phasors = cos_sin(phase_of<kSeveralAxes>(p, high + where.at, low + where.at));
          return kUsual ? phasors : scaled(phasors, scale, scale);
        };
      });
}

// Adding 1.5 * 2^20 leaves the fraction of a turn in the low 32 bits of each double.
HWY_INLINE VU fraction_bits(VD turns) {
  return hn::BitCast(Words(), hn::Add(hn::Sub(turns, hn::Round(turns)), hn::Set(Doubles(), 0x1.8p20)));
}

template <class Where>
HWY_INLINE VF load_learned(const Rows& rows, int64_t r, bool one_value, int64_t first_pair, Where where) {
  if (rows.data == nullptr) return hn::Zero(Floats());
  if (one_value) return hn::BroadcastLane<0>(load(as_row<Any>(rows, r), Partial{0, 1}));
  return load(as_row<Any>(rows, r), shifted(where, first_pair));
}

// Real positions and learned angles: the phase is formed in f64, half a vector at a time.
template <bool kLearned>
HWY_NOINLINE void from_reals(const PhasorJob& job) {
  const Doubles d;
  const Series& positions = *job.source.positions;
  const Ladder* ladder = job.source.ladder;
  const LearnedRows learned = kLearned ? *job.source.learned : LearnedRows{};
  const int64_t first = job.pairs.begin;
  const int64_t axes = positions.axes();
  const VD turns_per_radian = hn::Set(d, std::numbers::inv_pi / 2);
  const float scale = job.scale;
  const float sin_scale = job.inverse ? -scale : scale;
  double coordinates[kMaxAxes] = {};
  const auto phase_bits = [&](int64_t pair, VD frequency, VD offset) POSENC_INLINE {
    VD p = hn::Set(d, coordinates[0]);
    for (int64_t a = 1; a < axes; ++a) {
      const VD axis = hn::PromoteTo(d, hn::LoadU(hn::Rebind<int32_t, Doubles>(), ladder->axis.data() + pair));
      p = hn::IfThenElse(hn::Eq(axis, hn::Set(d, static_cast<double>(a))), hn::Set(d, coordinates[a]), p);
    }
    if (learned.frequencies.data != nullptr)
      return fraction_bits(hn::Mul(hn::MulAdd(p, frequency, offset), turns_per_radian));
    const VD turns = hn::Mul(p, hn::LoadU(d, ladder->turns.data() + pair));
    return fraction_bits(kLearned ? hn::MulAdd(offset, turns_per_radian, turns) : turns);
  };
  write_phasors(job, job.layout, job.streaming, [&](int64_t r) POSENC_INLINE {
    for (int64_t a = 0; a < axes; ++a) coordinates[a] = positions.real(job.tokens.sequence, job.tokens.first + r, a);
    return [&, r](auto where) POSENC_INLINE {
      const VF frequency = load_learned(learned.frequencies, r, learned.one_frequency, first, where);
      const VF offset = load_learned(learned.phases, r, learned.one_phase, first, where);
      const VU lower = phase_bits(first + where.at, hn::PromoteLowerTo(d, frequency), hn::PromoteLowerTo(d, offset));
      const VU upper =
          phase_bits(first + where.at + kLanes / 2, hn::PromoteUpperTo(d, frequency), hn::PromoteUpperTo(d, offset));
      const Pair p = scaled(cos_sin(hn::ConcatEven(Words(), upper, lower)), scale, sin_scale);
      if constexpr (!kLearned) return p;
      const VF nan_or_zero = hn::Add(hn::Sub(frequency, frequency), hn::Sub(offset, offset));  // integers lose a NaN
      return Pair{hn::Add(p.a, nan_or_zero), hn::Add(p.b, nan_or_zero)};
    };
  });
}

HWY_NOINLINE void from_table(const PhasorJob& job) {
  const Series::Reader positions = job.source.positions->reader(job.tokens.sequence, job.tokens.first);
  const Rows cos = job.source.cos->rows(0, 0, 0).from(job.pairs.begin);
  const Rows sin = job.source.sin->rows(0, 0, 0).from(job.pairs.begin);
  write_phasors(job, job.layout, job.streaming, [&](int64_t r) POSENC_INLINE {
    const int64_t p = positions.integer(r);
    return [inverse = job.inverse, scale = job.scale, cos_row = as_row<Any>(cos, p),
            sin_row = as_row<Any>(sin, p)](auto where) POSENC_INLINE {
      const VF c = load(cos_row, where);
      const VF s = load(sin_row, where);
      if (!inverse) return scaled({c, s}, scale, scale);
      const VF squared_magnitude = hn::MulAdd(c, c, hn::Mul(s, s));
      return scaled({hn::Div(c, squared_magnitude), hn::Div(s, squared_magnitude)}, scale, -scale);
    };
  });
}

[[maybe_unused]] void fill(const PhasorJob& job) {
  const PhaseSource& source = job.source;
  if (source.cos != nullptr) return from_table(job);
  if (source.learned != nullptr) return from_reals<true>(job);
  if (source.positions->is_real()) return from_reals<false>(job);
  using enum PhasorLayout;
  const bool usual = job.scale == 1 && job.pairs.size() >= kLanes;
  const bool cached = usual && !job.streaming;
  constexpr bool kSeveralAxes = true;
  constexpr bool kOneAxis = false;
  constexpr bool kUsual = true;
  constexpr bool kStreaming = true;
  if (source.positions->axes() > 1) {
    if (cached && job.layout == planes) return from_integers<kSeveralAxes, kUsual, planes>(job);
    return from_integers<kSeveralAxes>(job);
  }
  if (cached && job.layout == planes) return from_integers<kOneAxis, kUsual, planes>(job);
  if (cached && job.layout == spread) return from_integers<kOneAxis, kUsual, spread>(job);
  if (cached && job.layout == sin_cos) return from_integers<kOneAxis, kUsual, sin_cos>(job);
  if (usual && job.layout == sin_cos) return from_integers<kOneAxis, kUsual, sin_cos, kStreaming>(job);
  from_integers<kOneAxis>(job);
}

[[maybe_unused]] void step(const StepJob& job) {
  const int64_t plane = job.plane_floats;
  const float* const anchor = job.anchor;
  const float* steps = job.steps;
  float* out = job.out;
  for (int64_t left = job.count; left > 0; --left, steps += 2 * plane, out += 2 * plane) {
    for (int64_t at = 0; at < plane; at += kWidestVector) {
      POSENC_UNROLL
      for (int64_t lane = 0; lane < kWidestVector; lane += kLanes) {
        const Whole where{at + lane};
        const Pair by = load_pairs<Channels::half>(anchor, plane, where);
        store_two(turned(load_pairs<Channels::half>(steps, plane, where), by.a, by.b), out, where,
                  shifted(where, plane), false);
      }
    }
  }
}

}  // namespace
}  // namespace posenc::detail::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace posenc::detail {
const Kernel<PhasorJob> fill_phasors = POSENC_BY_TARGET(fill);
const Kernel<StepJob> step_phasors = POSENC_BY_TARGET(step);
}  // namespace posenc::detail
#endif
