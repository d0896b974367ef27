#pragma once

// Counter-based dropout.

#include "kernels/kernel.h"

namespace posenc::detail {

// Channel c of row r is dropped when a 30-bit hash of (keys[r], first_channel + c) is below the threshold. x is f32.
struct DropoutJob {
  Rows x;
  Rows out;
  int64_t count;
  int64_t width;
  const uint64_t* keys;
  uint32_t first_channel;
  int32_t threshold;
  float scale;
};
extern const Kernel<DropoutJob> drop_rows;

}  // namespace posenc::detail
