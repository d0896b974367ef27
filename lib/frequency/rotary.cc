#include <algorithm>
#include <numbers>
#include <tuple>
#include <utility>

#include "core/refuse.h"
#include "core/rounding.h"
#include "frequency/axes.h"
#include "frequency/encodings.h"
#include "frequency/schedules.h"

namespace posenc {
namespace detail {
namespace {

bool check_shape(Status& status, const RotarySpec& spec) {
  const int64_t span = spec.rotary_dim;
  const int64_t block = spec.block_dim;
  return require(status, spec.head_dim >= 1 && spec.head_dim <= kMaxChannels, "head_dim", spec.head_dim,
                 "in [2, 65536]") &&
         require(status, span >= 2 && span <= spec.head_dim && span % 2 == 0, "rotary_dim", span,
                 "even, and in [2, head_dim]") &&
         require_enum(status, "pairing", spec.pairing, Pairing::deinterleave) &&
         require_enum(status, "span", spec.span, Span::trailing) &&
         require(status, spec.pairing != Pairing::deinterleave || span <= kMaxDeinterleavedSpan, "rotary_dim", span,
                 "at most 1024 to de-interleave") &&
         require(status,
                 block == 0 || (block > 0 && block % 2 == 0 && span % block == 0 && spec.pairing == Pairing::half),
                 "block_dim", block, "0, or with half pairing an even divisor of rotary_dim") &&
         require(status, spec.frequencies.empty() || std::ssize(spec.frequencies) == span / 2,
                 "the number of frequencies", spec.frequencies.size(), "rotary_dim / 2");
}

std::vector<RotaryData::Line> steps_of(const Ladder& ladder) {
  constexpr int64_t kLine = Ladder::kPadding;
  const int64_t plane = ceil_div(ladder.pairs, kLine);  // in lines
  std::vector<RotaryData::Line> steps(static_cast<size_t>(RotaryData::kSteps * 2 * plane));
  for (int64_t line = 0; line < plane; ++line) {
    double cos[kLine] = {};
    double sin[kLine] = {};
    double x[kLine] = {};  // (x, y) is (cos, sin) to the power of the step; 0 in the padding
    double y[kLine] = {};
    for (int64_t i = 0, pair = line * kLine; i < kLine && pair < ladder.pairs; ++i, ++pair) {
      const double angle = 2 * std::numbers::pi * (ladder.high[pair] * 0x1p-32 + ladder.low[pair] * 0x1p-64);
      cos[i] = std::cos(angle), sin[i] = std::sin(angle), x[i] = 1;
    }
    for (int64_t at = line; at < std::ssize(steps); at += 2 * plane) {
      for (int64_t i = 0; i < kLine; ++i) {
        steps[at].floats[i] = static_cast<float>(x[i]);
        steps[at + plane].floats[i] = static_cast<float>(y[i]);
        std::tie(x[i], y[i]) = std::pair(x[i] * cos[i] - y[i] * sin[i], x[i] * sin[i] + y[i] * cos[i]);
      }
    }
  }
  return steps;
}

bool build(Status& status, RotaryData& data) {
  RotarySpec& spec = data.spec;
  if (spec.rotary_dim == 0) spec.rotary_dim = spec.head_dim;
  if (!check_shape(status, spec) || !check_axes(status, spec.axes, spec.rotary_dim / 2) ||
      !check_scaling(status, spec)) {
    return false;
  }
  std::vector<Frequency> frequencies = lay_out_pairs(spec, scaled_log_base(spec));
  if (!scale_frequencies(status, spec, frequencies)) return false;
  data.frequencies.reserve(frequencies.size());
  for (Frequency& frequency : frequencies) {
    if (spec.reversed) frequency.radians = -frequency.radians;
    data.frequencies.push_back(frequency.radians.hi);
  }
  data.magnitude = magnitude_of(spec.scaling);

  data.distances = PositionRule::computed(count_axes(spec.axes));
  data.distances.one_axis_serves = has_one_ladder(spec);
  data.positions = data.distances;
  if (const std::optional<int64_t> last = last_position_of(spec)) {
    data.positions.allowed.high = *last;
    data.positions.allowed.advice = "past which the frequencies change; create the Rotary with the new scaling.length";
  }

  const int64_t first = spec.span == Span::leading ? 0 : spec.head_dim - spec.rotary_dim;
  const int64_t width = spec.block_dim == 0 ? spec.rotary_dim : spec.block_dim;
  for (int64_t at = 0; at < spec.rotary_dim; at += width)
    data.blocks.push_back({.channel = first + at, .width = width, .first_pair = at / 2});
  data.head = HeadLayout::of_blocks(data.blocks, spec.head_dim, spec.pairing);
  if (!make_ladder(status, frequencies, data.ladder)) return false;
  if (data.ladder.pairs <= kWindowPairs) data.steps = steps_of(data.ladder);
  return true;
}

}  // namespace
}  // namespace detail

Result<Rotary> Rotary::create(const RotarySpec& spec) {
  return detail::or_out_of_memory([&]() -> Result<Rotary> {
    auto data = std::make_shared<detail::RotaryData>();
    data->spec = spec;
    Status status;
    if (!detail::build(status, *data)) return status;
    return Rotary(std::move(data));
  });
}

const RotarySpec& Rotary::spec() const& { return data_->spec; }
const std::vector<double>& Rotary::frequencies() const& { return data_->frequencies; }
double Rotary::magnitude() const { return data_->magnitude; }

double QueryScale::at(int64_t position) const {
  const double periods = (static_cast<double>(position) + static_cast<double>(offset)) / static_cast<double>(period);
  return beta == 0 ? 1 : 1 + beta * std::log1p(std::floor(std::max(periods, 0.0)));
}

}  // namespace posenc
