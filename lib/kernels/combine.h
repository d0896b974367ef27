#pragma once

// The row loop of encode() and embed(): scales a row, converts it, and adds or multiplies others.

#include "kernels/kernel.h"

namespace posenc::detail {

enum class RowOperation { copy, add, multiply };

// out = (scale * x + type), alone, plus the encoding or times the encoding. x may be int8 or quantized.
struct CombineJob {
  Rows x;
  Rows out;
  int64_t count;
  int64_t width;
  RowOperation operation = RowOperation::copy;
  Rows encoding = {};
  Rows types = {};  // may be absent
  float scale = 1;
  const float* row_scales = nullptr;  // one a row, in place of scale
  Lookahead later_x = {};
  Lookahead later_out = {};  // only beside later_x
};

// The loop for every job with this one's operation and types.
using CombineLoop = void (*)(const CombineJob& job);
extern const Kernel<CombineJob, CombineLoop> choose_combine_loop;

// to = scale * from.
inline void convert_rows(Target target, const Rows& from, const Rows& to, int64_t count, int64_t width,
                         float scale = 1) {
  const CombineJob job{.x = from, .out = to, .count = count, .width = width, .scale = scale};
  choose_combine_loop(target, job)(job);
}

}  // namespace posenc::detail
