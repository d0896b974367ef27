#pragma once

// The weighted sums of a tile's values.

#include "kernels/softmax.h"

namespace posenc::detail {

// For each of `rows`, tile sum = the sum over the visible keys, in order, of weights[row][key] * values[key].
// Then sums[row] = rescale.earlier * sums[row] + rescale.tile * tile sum; with no rescale, it is the tile sum.
struct ValuesJob {
  Rows values;  // of one head
  int64_t width;
  KeySet visible = 0;  // no other value is read
  Range rows;
  const TileRow* weights;
  float* const* sums;
  const Rescale* rescale;
  const char* later = nullptr;  // as many values to prefetch, or null
  bool later_in_order = false;  // they are one run of memory; else they lie as these do
};
extern const Kernel<ValuesJob> sum_values;

// The second step alone, for tile sums that were made earlier. A row with no key in the tile is skipped.
struct JoinSumsJob {
  Rows tile_sums;
  const Softmax* tile;
  int64_t rows;
  int64_t width;
  float* const* sums;
  const Rescale* rescale;
};
extern const Kernel<JoinSumsJob> join_sums;

}  // namespace posenc::detail
