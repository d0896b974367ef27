#pragma once

#include <cstdint>

namespace posenc::cli {

struct WorstPhase {
  double error = 0;
  uint32_t phase = 0;  // in 2^-32 of a turn
};

// A position's phase is cut to 32 bits, and its frequency was rounded to 64: at most 1 + 1/4 of a step, in radians.
inline constexpr double kPhaseRounding = 1.25 * 6.283185307179586 * 0x1p-32;

// The largest error of cos or sin over all 2^32 phases on the active target. Draws a progress bar on a terminal.
WorstPhase try_every_phase(const char* label);

}  // namespace posenc::cli
