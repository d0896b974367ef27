#pragma once

// The elementwise half of LayerNorm.

#include "kernels/kernel.h"

namespace posenc::detail {

// out = (x - means[r]) * factors[r] * gain + bias. x is f32. The gain and the bias have one type, and may be absent.
struct LayerNormJob {
  Rows x;
  Rows out;
  int64_t count;
  int64_t width;
  const float* means;
  const float* factors;
  Rows gain;
  Rows bias;
  Lookahead later_x;    // of the rows that the next job's x is made from
  Lookahead later_out;  // only beside later_x
};
extern const Kernel<LayerNormJob> normalize_rows;

}  // namespace posenc::detail
