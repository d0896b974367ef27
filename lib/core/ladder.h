#pragma once

#include <cstdint>
#include <vector>

namespace posenc::detail {

// Frequencies in the form that the phasor kernel reads. Each array runs a whole vector past the last pair.
struct Ladder {
  static constexpr int64_t kPadding = 16;

  int64_t pairs = 0;
  // The turn per position as a 64-bit fraction: 2^32 * high + low, modulo 2^64. Both halves are signed.
  std::vector<int32_t> high;
  std::vector<int32_t> low;
  std::vector<double> turns;  // per position, whole turns included
  std::vector<int32_t> axis;
};

}  // namespace posenc::detail
