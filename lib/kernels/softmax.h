#pragma once

// From a tile's scores to its weights, and from the tiles' weights to those of all the keys.

#include "kernels/key_tile.h"

namespace posenc::detail {

// Reads one row of an additive mask.
struct MaskJob {
  Rows mask;
  int64_t keys;
};
struct MaskedKeys {
  KeySet visible;  // where it is not -infinity
  KeySet nonzero;
};
extern const Kernel<MaskJob, MaskedKeys> read_mask;

// score = cap * tanh(score / cap).
struct CapJob {
  TileRow* scores;
  int64_t rows;
  float cap;
};
extern const Kernel<CapJob> cap_scores;

// For each row of a panel, over some keys. A key's weight is exp(score - peak).
struct Softmax {
  float peaks[kPanelRows];   // the largest score, and at least -FLT_MAX
  float totals[kPanelRows];  // of the weights; 0 with no key
};

// Turns scores into weights, which are 0 for the keys that a row does not see.
struct WeighJob {
  TileRow* scores;
  const KeySet* visible;
  int64_t rows;
  Softmax* tile;
};
extern const Kernel<WeighJob> weigh_scores;

// What each side's sums are multiplied by, when a tile joins the keys before it.
struct Rescale {
  float earlier[kPanelRows];
  float tile[kPanelRows];
};

// Adds `tile` to `all`.
struct JoinJob {
  Softmax* all;
  const Softmax* tile;
  int64_t rows;
  Rescale* rescale;
};
extern const Kernel<JoinJob> join_softmax;

}  // namespace posenc::detail
