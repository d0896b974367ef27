#pragma once

// Adds a relative bias to rows of scores.

#include "kernels/kernel.h"

namespace posenc::detail {

// One of the two is given.
struct BiasTable {
  const float* slopes = nullptr;  // for each head: bias = -slope * |key - query|
  // For each head, a row of the biases at key - query = -reach to reach. They are the same for a vector's length at
  // each end, and from there on.
  const float* by_distance = nullptr;
  int32_t reach = 0;
};

// out[r][k] = x[r][k] + the bias of heads[r], between query_positions[r] and key k. No distance overflows.
struct BiasJob {
  Rows x;
  Rows out;
  int64_t count;
  BiasTable table;
  const int32_t* heads;
  const int32_t* query_positions;
  int64_t keys = 0;
  const int32_t* key_positions = nullptr;  // runs a vector past the keys; null: they count up from first_key_position
  int32_t first_key_position = 0;
};
extern const Kernel<BiasJob> add_bias_rows;

}  // namespace posenc::detail
