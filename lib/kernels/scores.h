#pragma once

// Dots queries with keys that it rotates in registers.

#include "core/rounding.h"
#include "kernels/key_tile.h"

namespace posenc::detail {

inline constexpr int64_t kMostKeysAtOnce = 4;  // a job with fewer leaves some of the arithmetic unused

// The channels of a head that one loop takes.
struct HeadPiece {
  Channels channels;
  int64_t first_channel;
  int64_t size;     // pairs, or unpaired channels
  int64_t partner;  // channels from a first half to its second

  constexpr int64_t channel_count() const { return channels == Channels::unpaired ? size : 2 * size; }
};

// A piece of some queries as f32, in the order in which the keys' vectors meet them.
struct StagedQueries {
  float* floats;
  int64_t key_heads;
  int64_t rows_per_head;

  // The room for one row.
  static constexpr int64_t floats_for(const HeadPiece& piece) {
    return round_up(piece.size, kWidestVector) * (piece.channels == Channels::unpaired ? 1 : 2);
  }
};

// Stages scale * rotate(queries), as some consecutive rows.
struct StageJob {
  Rows queries;
  int64_t count;
  HeadPiece piece;
  PhasorRows phasors;  // one row, or absent
  float scale;
  StagedQueries staged;
  int64_t first_row;
};
extern const Kernel<StageJob> stage_queries;

// scores[row][k] = queries[row] . rotate(keys[k]), over one piece of the head.
struct ScoresJob {
  StagedQueries queries;
  Rows keys;  // of the first head
  int64_t head_stride_bytes;
  KeySet visible;  // no other key is read, and no other score is written
  HeadPiece piece;
  PhasorRows phasors;  // a row for each visible key
  TileRow* scores;
  bool adds;                // to the scores of the pieces before it
  int64_t lookahead_bytes;  // from each key to the one to prefetch; 0 for none
  bool later_in_order;      // the later keys leave no gaps, in each head or across the heads
};
extern const Kernel<ScoresJob> score_keys;

}  // namespace posenc::detail
