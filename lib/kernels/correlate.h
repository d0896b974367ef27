#pragma once

// Measures how far a row's phases are from a guess.

#include "kernels/kernel.h"

namespace posenc::detail {

// The sum over pairs of (a + ib) * (cos - i sin), for each row.
struct CorrelateJob {
  Rows x;
  int64_t count;
  int64_t pairs;
  Channels channels;
  int64_t partner;
  PhasorRows phasors;
  float* real;
  float* imaginary;
};
extern const Kernel<CorrelateJob> correlate_rows;

}  // namespace posenc::detail
