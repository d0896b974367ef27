#include "kernels/softmax.h"

#include <bit>
#include <cfloat>
#include <numbers>

#include "core/highway_targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/softmax.cc"
#include <hwy/foreach_target.h>

#include <hwy/contrib/math/math-inl.h>

#include "kernels/loops-inl.h"

HWY_BEFORE_NAMESPACE();
namespace posenc::detail::HWY_NAMESPACE {
namespace {

constexpr int64_t kTileVectors = kTileKeys / kLanes;

// ln(2)^k / k!, the Taylor series of 2^x. To x^6 it is within 1.7e-7, relative, on [-1/2, 1/2].
constexpr double taylor(int k) { return k == 0 ? 1 : taylor(k - 1) * std::numbers::ln2 / k; }

// exp(x) for x <= 0. It is exactly 1 at 0, keeps a NaN, and gives 0 below 2^-100, so that products stay normal.
HWY_INLINE VF exp_of_negative(VF x) {
  const Floats d;
  const VF power = hn::Mul(x, hn::Set(d, std::numbers::log2e_v<float>));
  const VF rounder = hn::Set(d, 0x1.8p23F + 127);  // the sum's low bits are the biased exponent of 2^round(power)
  const VF sum = hn::Add(power, rounder);
  const VF fraction = hn::Sub(power, hn::Sub(sum, rounder));
  VF y = hn::Set(d, static_cast<float>(taylor(6)));
  unrolled<6>([&](auto i) POSENC_INLINE {
    constexpr auto kTerm = static_cast<float>(taylor(5 - i));
    y = hn::MulAdd(y, fraction, hn::Set(d, kTerm));
  });
  y = hn::Mul(y, hn::BitCast(d, hn::ShiftLeft<23>(hn::BitCast(Words(), sum))));
  return hn::IfThenZeroElse(hn::Lt(power, hn::Set(d, -100.0F)), y);
}

HWY_INLINE KeySet keys_of(hn::Mask<Floats> lanes) {
  uint8_t bytes[8] = {};
  hn::StoreMaskBits(Floats(), lanes, bytes);
  return std::bit_cast<KeySet>(bytes);
}

HWY_INLINE hn::Mask<Floats> lanes_of(KeySet keys) {
  return hn::LoadMaskBits(Floats(), reinterpret_cast<const uint8_t*>(&keys));
}

[[maybe_unused]] MaskedKeys read(const MaskJob& job) {
  const Floats d;
  KeySet hidden = 0;
  KeySet zero = 0;
  const auto add = [&](auto where) POSENC_INLINE {
    const VF mask = load(as_row<Any>(job.mask, 0), where);
    hidden |= keys_of(hn::Eq(mask, hn::Neg(hn::Inf(d)))) << where.at;
    zero |= keys_of(hn::Eq(mask, hn::Zero(d))) << where.at;
  };
  in_vectors(job.keys, add);
  return {.visible = ~hidden, .nonzero = ~zero};
}

[[maybe_unused]] void cap(const CapJob& job) {
  const Floats d;
  for (int64_t r = 0; r < job.rows; ++r) {
    for (Whole where{0}; where.at < kTileKeys; where.at += kLanes) {
      const VF x = load(job.scores[r], where);
      const VF capped = hn::Mul(hn::Tanh(d, hn::Div(x, hn::Set(d, job.cap))), hn::Set(d, job.cap));
      store(hn::IfThenElse(hn::IsNaN(x), x, capped), job.scores[r], where);
    }
  }
}

// A vector's worth of rows goes together, so that they share the steps across lanes.
[[maybe_unused]] void weigh(const WeighJob& job) {
  const Floats d;
  const auto larger = [](VF a, VF b) POSENC_INLINE { return hn::Max(a, b); };
  VF lanes[kLanes];
  const auto of_row = [&](int64_t r) POSENC_INLINE { return lanes[r]; };
  for (int64_t first = 0; first < job.rows; first += kLanes) {
    const int64_t count = HWY_MIN(kLanes, job.rows - first);
    TileRow* const scores = job.scores + first;
    for (int64_t r = 0; r < count; ++r) {
      const KeySet visible = job.visible[first + r];
      for (Whole where{0}; visible != first_keys(kTileKeys) && where.at < kTileKeys; where.at += kLanes)
        store(hn::IfThenElse(lanes_of(visible >> where.at), load(scores[r], where), hn::Neg(hn::Inf(d))), scores[r],
              where);
      VF peak = hn::Set(d, -FLT_MAX);
      unrolled<kTileVectors>([&](auto v) POSENC_INLINE { peak = larger(peak, load(scores[r], Whole{v * kLanes})); });
      lanes[r] = peak;
    }
    for (int64_t r = count; r < kLanes; ++r) lanes[r] = hn::Zero(d);
    store(fold<kLanes>(of_row, larger), job.tile->peaks, Whole{first});

    for (int64_t r = 0; r < count; ++r) {
      const VF peak = hn::Set(d, job.tile->peaks[first + r]);
      VF total = hn::Zero(d);
      for (Whole where{0}; where.at < kTileKeys; where.at += kLanes) {
        const VF weight = exp_of_negative(hn::Sub(load(scores[r], where), peak));
        store(weight, scores[r], where);
        total = hn::Add(total, weight);
      }
      lanes[r] = total;
    }
    store(sum_each<kLanes>(lanes), job.tile->totals, Whole{first});
  }
}

[[maybe_unused]] void join(const JoinJob& job) {
  for (Whole where{0}; where.at < job.rows; where.at += kLanes) {
    const Pair peaks{load(job.all->peaks, where), load(job.tile->peaks, where)};
    const VF peak = hn::Max(peaks.a, peaks.b);
    const Pair factors{exp_of_negative(hn::Sub(peaks.a, peak)), exp_of_negative(hn::Sub(peaks.b, peak))};
    store(peak, job.all->peaks, where);
    store(rescaled_sum({load(job.all->totals, where), load(job.tile->totals, where)}, factors), job.all->totals, where);
    store(factors.a, job.rescale->earlier, where);
    store(factors.b, job.rescale->tile, where);
  }
}

}  // namespace
}  // namespace posenc::detail::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace posenc::detail {
const Kernel<MaskJob, MaskedKeys> read_mask = POSENC_BY_TARGET(read);
const Kernel<CapJob> cap_scores = POSENC_BY_TARGET(cap);
const Kernel<WeighJob> weigh_scores = POSENC_BY_TARGET(weigh);
const Kernel<JoinJob> join_softmax = POSENC_BY_TARGET(join);
}  // namespace posenc::detail
#endif
