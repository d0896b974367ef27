#pragma once

// Gives real amplitudes their phases.

#include "kernels/kernel.h"

namespace posenc::detail {

// out = amplitude * (cos, sin), interleaved or as two planes. Amplitudes are f32.
struct PolarJob {
  Rows amplitudes;
  Rows out;
  int64_t count;
  int64_t width;
  bool planes;
  int64_t plane_distance;  // elements
  PhasorRows phasors;
};
extern const Kernel<PolarJob> polar_rows;

}  // namespace posenc::detail
