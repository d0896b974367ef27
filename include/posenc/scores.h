#pragma once

#include "posenc/positions.h"
#include "posenc/rotary.h"
#include "posenc/threads.h"

namespace posenc {

struct ScoresOptions {
  float scale = 1;
  Threads threads = {};
};

// out[b, q, h, t] = scale * queries[b, q, h] . rotate(keys[b, t, h / group], key_positions[b, t]), with no rotated key
// stored. The queries are already rotated. queries: [batch, queries, heads, head_dim].
// keys: [batch, tokens, heads / group, head_dim], which may be quantized. out: [batch, queries, heads, tokens]. The
// batch may be left out.
POSENC_API Status scores(detail::RotaryArgument encoding, const Positions& key_positions, const View& queries,
                         const View& keys, const MutableView& out, const ScoresOptions& options = {}) noexcept;

}  // namespace posenc
