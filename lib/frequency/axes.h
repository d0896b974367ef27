#pragma once

#include <vector>

#include "frequency/frequencies.h"
#include "posenc/rotary.h"

namespace posenc::detail {

bool check_axes(Status& status, const Axes& axes, int64_t pairs);

int64_t count_axes(const Axes& axes);

// Whether the pairs share one ladder, so that equal positions on all axes give the one-axis encoding.
bool has_one_ladder(const RotarySpec& spec);

// Each pair's axis and its frequency before scaling.
std::vector<Frequency> lay_out_pairs(const RotarySpec& spec, DoubleDouble log_base);

}  // namespace posenc::detail
