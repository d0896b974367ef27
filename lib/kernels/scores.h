#pragma once

// Dots a few queries with keys that it rotates in registers.

#include "kernels/kernel.h"

namespace posenc::detail {

inline constexpr int64_t kQueriesAtOnce = 4;
inline constexpr int64_t kScoredPairsAtOnce = 128;

// scores[q][t] = scale * (carry[q][t] + queries[q] . rotate(keys[t])), over one piece of the head.
struct ScoresJob {
  Rows queries;
  Rows keys;
  Rows carry;  // f32; may be absent
  Rows scores;
  int64_t query_count;
  int64_t key_count;
  int64_t size;  // pairs, or unpaired channels
  Channels query_channels;
  Channels key_channels;
  int64_t partner;
  PhasorRows phasors;
  float scale;
  int64_t lookahead_bytes;  // from each key to the one to prefetch
};
extern const Kernel<ScoresJob> score_keys;

}  // namespace posenc::detail
