#include <algorithm>

#include "core/refuse.h"
#include "frequency/encodings.h"
#include "frequency/frequencies.h"
#include "posenc/positions.h"

namespace posenc {
namespace detail {
namespace {

bool check_grid(Status& status, const SinusoidData& data) {
  const SinusoidSpec& spec = data.spec;
  int64_t sum = 0;
  for (const GridBlock& block : spec.grid) {
    if (!require(status, block.axis >= 0 && block.axis < kMaxAxes, "a grid block's axis", block.axis, "in [0, 7]") ||
        !require(status, block.dim >= 2 && block.dim <= kMaxChannels && block.dim % 2 == 0, "a grid block's dim",
                 block.dim, "even, and in [2, 65536]")) {
      return false;
    }
    sum += block.dim;
  }
  return spec.grid.empty() ||
         (require(status, sum == spec.dim || (sum > spec.dim && data.alternates()), "the grid's width", sum, "dim") &&
          (!spec.zero_position || refuse(status, StatusCode::invalid_argument, "a grid cannot have a zero_position")));
}

bool check(Status& status, const SinusoidData& data) {
  const SinusoidSpec& spec = data.spec;
  const auto is_position = [](int64_t value) { return value >= -kMaxPosition && value <= kMaxPosition; };
  return require(status, spec.dim >= 1 && spec.dim <= kMaxChannels, "dim", spec.dim, "in [1, 65536]") &&
         require_positive(status, "base", spec.base) &&
         require_enum(status, "layout", spec.layout, Layout::cosines_then_sines) &&
         require(status, spec.denominator == 0 || is_positive(spec.denominator), "denominator", spec.denominator,
                 "positive and finite, or 0") &&
         require(status, is_position(spec.first_index), "first_index", spec.first_index, "below 2^31 in size") &&
         require_positive(status, "scale", spec.scale) &&
         require(status, is_position(spec.offset), "offset", spec.offset, "below 2^31 in size") &&
         check_grid(status, data);
}

bool build(Status& status, SinusoidData& data) {
  if (!check(status, data)) return false;
  const SinusoidSpec& spec = data.spec;
  const int64_t filled = spec.pad_odd ? spec.dim / 2 * 2 : spec.dim;
  const DoubleDouble log_base = log(DoubleDouble(spec.base));
  std::vector<Frequency> frequencies;
  int64_t channel = 0;
  int64_t axes = 1;
  for (const GridBlock& part : spec.grid.empty() ? std::vector<GridBlock>{{0, spec.dim}} : spec.grid) {
    axes = std::max(axes, part.axis + 1);
    const int64_t width = std::min(part.dim, filled - channel);
    if (width == 0) continue;
    const DoubleDouble step =
        -log_base / (spec.denominator == 0 ? static_cast<double>(part.dim) / 2 : spec.denominator);
    data.blocks.push_back({.channel = channel, .width = width, .first_pair = std::ssize(frequencies)});
    append_geometric(frequencies, exp(step * static_cast<double>(spec.first_index)) * spec.scale, exp(step),
                     (width + 1) / 2, part.axis);
    channel += width;
  }
  data.positions = PositionRule::computed(axes, spec.offset);
  return make_ladder(status, frequencies, data.ladder);
}

}  // namespace
}  // namespace detail

Result<Sinusoid> Sinusoid::create(const SinusoidSpec& spec) {
  return detail::or_out_of_memory([&]() -> Result<Sinusoid> {
    auto data = std::make_shared<detail::SinusoidData>();
    data->spec = spec;
    Status status;
    if (!detail::build(status, *data)) return status;
    return Sinusoid(std::move(data));
  });
}

const SinusoidSpec& Sinusoid::spec() const& { return data_->spec; }

}  // namespace posenc
