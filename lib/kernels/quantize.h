#pragma once

// Writes rows of a quantized type, with the bytes of ggml's reference quantizer.

#include "kernels/kernel.h"

namespace posenc::detail {

// out = scale * x. Both may be the same rows. A block that holds a NaN or an infinity gets a scale that is not finite.
struct QuantizeJob {
  Rows x;
  Rows out;
  int64_t count;
  int64_t width;
  float scale = 1;
};
extern const Kernel<QuantizeJob> quantize_rows;

}  // namespace posenc::detail
