#pragma once

#include <vector>

#include "frequency/ladder.h"
#include "posenc/rotary.h"

namespace posenc::detail {

bool check_axes(Status& status, const Axes& axes, int64_t pairs);

int64_t count_axes(const Axes& axes);

// Each pair's axis and its frequency before scaling.
std::vector<Frequency> lay_out_pairs(const RotarySpec& spec, DoubleDouble log_base);

}  // namespace posenc::detail
