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
  Rows later_out = {};  // `count` rows to prefetch; may be absent
};
extern const Kernel<LayerNormJob> normalize_rows;

}  // namespace posenc::detail
