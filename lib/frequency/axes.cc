#include "frequency/axes.h"

#include <algorithm>

#include "core/refuse.h"
#include "posenc/positions.h"

namespace posenc::detail {
namespace {

bool check_sections(Status& status, const Axes& axes, int64_t pairs) {
  const std::vector<int64_t>& sections = axes.sections;
  if (!require(status, !sections.empty() && sections.size() <= kMaxAxes, "the number of axes.sections", sections.size(),
               "in [1, 8]")) {
    return false;
  }
  int64_t sum = 0;
  for (const int64_t section : sections) {
    if (!require(status, section >= 0 && section <= kMaxChannels, "one of axes.sections", section, "a count of pairs"))
      return false;
    sum += section;
  }
  if (sum != pairs) {
    return refuse(status, StatusCode::invalid_argument, "axes.sections sum to %" PRId64 "; there are %" PRId64 " pairs",
                  sum, pairs);
  }
  const size_t needed = axes.layout == AxisLayout::ernie ? 3 : axes.layout == AxisLayout::pixtral ? 2 : 0;
  return needed == 0 || (sections.size() == needed && sections[0] == sections[1]) ||
         refuse(status, StatusCode::invalid_argument, "this layout needs %zu axes.sections, the first two equal",
                needed);
}

int64_t axis_of(const Axes& axes, int64_t pair) {
  const std::vector<int64_t>& sections = axes.sections;
  const auto count = static_cast<int64_t>(sections.size());
  switch (axes.layout) {
    case AxisLayout::none: return 0;
    case AxisLayout::listed: return axes.pair_axes[pair];
    case AxisLayout::interleaved: return pair < count * sections[pair % count] ? pair % count : 0;
    case AxisLayout::ernie: return pair < sections[0] + sections[1] ? 1 + pair % 2 : 0;
    default: break;
  }
  int64_t axis = 0;
  while (pair >= sections[axis]) pair -= sections[axis++];
  return axis;
}

}  // namespace

bool check_axes(Status& status, const Axes& axes, int64_t pairs) {
  if (!require_enum(status, "axes.layout", axes.layout, AxisLayout::listed)) return false;
  const bool listed = axes.layout == AxisLayout::listed;
  const bool sectioned = !listed && axes.layout != AxisLayout::none;
  if ((!listed && !axes.pair_axes.empty()) || (!sectioned && !axes.sections.empty())) {
    return refuse(status, StatusCode::invalid_argument,
                  "axes.sections or axes.pair_axes is set, but axes.layout ignores it");
  }
  if (!listed) return !sectioned || check_sections(status, axes, pairs);
  const auto is_axis = [&](int64_t axis) {
    return require(status, axis >= 0 && axis < kMaxAxes, "one of axes.pair_axes", axis, "in [0, 7]");
  };
  return require(status, std::ssize(axes.pair_axes) == pairs, "the number of axes.pair_axes", axes.pair_axes.size(),
                 "the number of pairs") &&
         std::all_of(axes.pair_axes.begin(), axes.pair_axes.end(), is_axis);
}

int64_t count_axes(const Axes& axes) {
  if (axes.layout == AxisLayout::listed) return 1 + *std::max_element(axes.pair_axes.begin(), axes.pair_axes.end());
  return std::max<int64_t>(1, std::ssize(axes.sections));
}

bool has_one_ladder(const RotarySpec& spec) {
  const AxisLayout layout = spec.axes.layout;
  return layout != AxisLayout::axial && layout != AxisLayout::pixtral &&
         (layout != AxisLayout::listed || spec.frequencies.empty());
}

std::vector<Frequency> lay_out_pairs(const RotarySpec& spec, DoubleDouble log_base) {
  const int64_t pairs = spec.rotary_dim / 2;
  const auto step = [&](int64_t steps) { return exp(-log_base / static_cast<double>(steps)); };
  std::vector<Frequency> frequencies;
  if (!spec.frequencies.empty()) {
    for (const double radians : spec.frequencies) frequencies.push_back({radians});
  } else if (spec.axes.layout == AxisLayout::axial) {
    for (const int64_t section : spec.axes.sections)
      append_geometric(frequencies, 1, step(std::max<int64_t>(section, 1)), section);
  } else if (spec.axes.layout == AxisLayout::pixtral) {
    for (const DoubleDouble first : {DoubleDouble(1), step(pairs)})
      append_geometric(frequencies, first, step(pairs / 2), pairs / 2);
  } else {
    append_geometric(frequencies, 1, step(pairs), pairs);
  }
  for (int64_t pair = 0; pair < pairs; ++pair) frequencies[pair].axis = axis_of(spec.axes, pair);
  return frequencies;
}

}  // namespace posenc::detail
