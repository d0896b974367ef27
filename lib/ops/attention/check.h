#pragma once

// The checks of attend(), and the plain data that they give.

#include "ops/attention/listed_keys.h"
#include "ops/common/bias.h"
#include "ops/common/key_scorer.h"
#include "posenc/attend.h"

namespace posenc::detail {

// A checked call. Tensors that were not given are empty.
struct Attention : QueriesAndKeys {
  Tensor values;
  Tensor out;
  QueryTransform transform;
  const BiasData* bias;
  bool causal;
  bool by_cache_order;  // positions of several axes have no order of their own
  int64_t window;
  Series lengths;
  Tensor mask;
  const float* mask_factors = nullptr;  // one a head, or null
  ListedKeys listed;
  float soft_cap;
  Tensor sinks;
  Tensor workspace;

  int64_t length_of(int64_t sequence) const {
    return lengths.values.empty() ? keys.shape[1] : lengths.integer(0, sequence);
  }
};

constexpr int64_t tiles_of(int64_t keys) { return keys / kTileKeys + (keys % kTileKeys != 0 ? 1 : 0); }

bool check_attend(Status& status, AttendArgument encoding, const Positions& query_positions,
                  const Positions& key_positions, const View& queries, const View& keys, const View& values,
                  const View& out, const AttendOptions& options, Attention& call);

}  // namespace posenc::detail
