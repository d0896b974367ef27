#pragma once

// Chooses how an input layer's rows are cut into boxes.

#include "ops/common/memory.h"
#include "ops/common/tiles.h"
#include "ops/input_layer/check.h"

namespace posenc::detail {

// The two tiles take most of the stack that a call may use. Rows up to this wide pass through a norm in one piece.
// The stage's tile follows the encoding's, which can have both if the call has no stage.
inline constexpr int64_t kStageFloats = 2560;
inline constexpr int64_t kEncodingFloats = 2560;

struct InputLayerPlan {
  int64_t window;  // the channels that the tiles take at once
  int64_t box_channels;
  int64_t box_tokens;
  bool sequences_together;  // they take turns on the same tokens, to share computed phases
  bool prefetches;          // each box fetches the next one's rows
  bool prefetches_out;      // too; in a bare gather, those requests would only hold up the rows'
  bool prefetches_by_row;   // a row ahead, not a box ahead
};

inline InputLayerPlan plan_input_layer(const InputLayer& call) {
  // Far rows are fetched a box ahead. Shorter boxes spend more between them, and longer ones leave the first unfetched.
  constexpr int64_t kPrefetchedBoxFloats = 8192;
  const bool computes = call.sinusoid != nullptr || call.is_complex();
  const bool staged = call.normed || call.dropout.p != 0 || call.is_complex();
  const bool sequences_together = computes && call.sequences_share_encoding() && call.out.shape[1] > 1;
  const bool in_order = !call.gathers() && !sequences_together;
  const bool prefetches = call.x.bytes >= (in_order ? kBeyondCachesBytes : kBeyondOwnCachesBytes);
  int64_t room = kMaxTileRows * kMaxChannels;  // in floats; with no tile, any box fits
  if (computes) room = call.is_complex() ? kEncodingFloats / 2 : kEncodingFloats;
  // Sequences that take turns are fastest in long runs that are fetched only a row ahead. Either alone gains nothing.
  const bool by_row = sequences_together && prefetches && !staged && !call.gathers();
  if (by_row) room += kStageFloats;
  if (staged) room = std::min(room, kStageFloats);
  const int64_t window = std::min(call.width(), room);
  return {.window = window,
          .box_channels = call.normed ? call.width() : window,
          .box_tokens = rows_per_tile(window, prefetches ? std::min(room, kPrefetchedBoxFloats) : room),
          .sequences_together = sequences_together,
          .prefetches = prefetches,
          .prefetches_out = !call.out.streaming && !call.is_complex() && (call.normed || !call.gathers()),
          .prefetches_by_row = by_row};
}

}  // namespace posenc::detail
