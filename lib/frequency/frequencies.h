#pragma once

#include <cstdint>
#include <vector>

#include "core/double_double.h"
#include "core/ladder.h"
#include "posenc/status.h"

namespace posenc::detail {

// Radians per position, and the axis whose position it multiplies.
struct Frequency {
  DoubleDouble radians;
  int64_t axis = 0;
};

// Appends first * ratio^k for k in [0, count).
void append_geometric(std::vector<Frequency>& frequencies, DoubleDouble first, DoubleDouble ratio, int64_t count,
                      int64_t axis = 0);

// Refuses a frequency too large to keep 64 bits of its fraction of a turn.
bool make_ladder(Status& status, const std::vector<Frequency>& frequencies, Ladder& ladder);

}  // namespace posenc::detail
