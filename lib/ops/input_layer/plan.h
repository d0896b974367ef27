#pragma once

// Chooses how an input layer's rows are cut into boxes.

#include "ops/common/memory.h"
#include "ops/common/tiles.h"
#include "ops/input_layer/check.h"

namespace posenc::detail {

// The two tiles take most of the stack that a call may use. Rows up to this wide pass through a norm in one piece.
inline constexpr int64_t kStageFloats = 2560;
inline constexpr int64_t kEncodingFloats = 3072;

struct InputLayerPlan {
  int64_t window;  // the channels that the tiles take at once
  int64_t box_channels;
  int64_t box_tokens;
  bool sequences_together;  // they take turns on the same tokens, to share computed phases
  bool prefetches;          // each box fetches the next one's rows
};

inline InputLayerPlan plan_input_layer(const InputLayer& call) {
  // Far rows are fetched a box ahead, and two boxes must share the first cache.
  constexpr int64_t kPrefetchedBoxFloats = 2048;
  const bool computes = call.sinusoid != nullptr || call.is_complex();
  const bool staged = call.normed || call.dropout.p != 0 || call.is_complex();
  const bool prefetches = call.x.bytes >= kBeyondOwnCachesBytes;
  int64_t room = kMaxTileRows * kMaxChannels;
  if (computes) room = call.is_complex() ? kEncodingFloats / 2 : kEncodingFloats;
  if (staged) room = std::min(room, kStageFloats);
  const int64_t window = std::min(call.width(), room);
  return {.window = window,
          .box_channels = call.normed ? call.width() : window,
          .box_tokens = rows_per_tile(window, prefetches ? std::min(room, kPrefetchedBoxFloats) : room),
          .sequences_together = computes && call.sequences_share_encoding(),
          .prefetches = prefetches};
}

}  // namespace posenc::detail
