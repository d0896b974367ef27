#pragma once

// The row loop of resize_grid(): a weighted sum of a few rows.

#include "kernels/kernel.h"

namespace posenc::detail {

// out = weights[0] * rows[0] + weights[1] * rows[1] + ..., summed in that order. `out` is one row, apart from the rest.
struct BlendJob {
  const char* const* rows;
  DType type;  // of the rows
  const float* weights;
  int64_t count;  // at least 1
  Rows out;
  int64_t width;
  const char* later_out = nullptr;  // a later job's output, to prefetch unless it is streamed; may be null
};

// The loop for every job with this one's types, count and width.
using BlendLoop = void (*)(const BlendJob& job);
extern const Kernel<BlendJob, BlendLoop> choose_blend_loop;

}  // namespace posenc::detail
