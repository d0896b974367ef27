#pragma once

// Finds the rows that a few tokens read and write.

#include "ops/common/tiles.h"
#include "ops/input_layer/check.h"

namespace posenc::detail {

// Counts positions by fairseq's rule. It is quick while the tokens that it is asked for move on through a sequence.
class PositionCounter {
 public:
  void count(const InputLayer& call, Tokens tokens, int64_t* positions) {
    const Padding& padding = *call.padding;
    const Series::Reader ids = call.ids.reader(tokens.sequence, 0);
    if (tokens.sequence != sequence_) sequence_ = tokens.sequence, token_ = others_ = 0;
    for (; token_ < tokens.first; ++token_) others_ += ids.integer(token_) != padding.id ? 1 : 0;
    int64_t next = padding.first_other + others_;
    for (int64_t i = 0; i < tokens.count; ++i)
      positions[i] = ids.integer(tokens.first + i) == padding.id ? padding.position : next++;
  }

 private:
  int64_t sequence_ = 0;
  int64_t token_ = 0;
  int64_t others_ = 0;  // the tokens before token_ that are not padding
};

// Some channels of at most kMaxTileRows tokens.
struct Box {
  Tokens tokens;
  Range channels;
  int64_t ids[kMaxTileRows];
  int64_t type_ids[kMaxTileRows];
  int64_t positions[kMaxTileRows];  // where they pick a table's rows, or padding counts them
  float scales[kMaxTileRows];

  void select(const InputLayer& call, Tokens some_tokens, Range some_channels, PositionCounter& counter) {
    tokens = some_tokens;
    channels = some_channels;
    const auto [b, t, count] = tokens;
    if (call.padding) counter.count(call, tokens, positions);
    if (call.picks_table_rows() && !call.padding) call.positions.copy(b, t, count, positions);
    if (call.gathers()) call.ids.copy(b, t, count, ids);
    if (!call.type_table.empty()) call.type_ids.copy(b, t, count, type_ids);
    if (call.row_scales.empty()) return;
    const auto* each = reinterpret_cast<const float*>(call.row_scales.data);
    for (int64_t i = 0; i < count; ++i) scales[i] = call.scale * each[call.row_scales.width() == 1 ? 0 : ids[i]];
  }

  // Each begins at channel 0.
  Rows x(const InputLayer& call) const {
    return call.gathers() ? call.x.rows_at(ids) : call.x.rows(0, tokens.sequence, tokens.first);
  }
  Rows out(const InputLayer& call) const { return call.out.rows(0, tokens.sequence, tokens.first); }
};

}  // namespace posenc::detail
