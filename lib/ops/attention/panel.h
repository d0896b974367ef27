#pragma once

// Attention for one panel of rows. For each tile of keys: score, weigh, sum the values, and add that to the tiles
// before.

#include "ops/attention/slots.h"
#include "ops/attention/visibility.h"

namespace posenc::detail {

class PanelAttention {
 public:
  explicit PanelAttention(const Attention& call);

  // Calls visit(panel) with each panel of these rows. The calls below are for that panel.
  template <class Visit>
  void for_each_panel(int64_t sequence, Range rows, const Visit& visit) {
    panel_.become_each(call_, sequence, rows, most_rows_, [&] { visit(panel_); });
  }

  // Writes the output, from these tiles of keys.
  void attend(Range tiles);

  // The same in steps, for threads that split the keys: sum the tiles into one slot, or each into its own; then add the
  // other slots to slot 0, and write the output.
  void sum_tiles(Range tiles, const Slot& slot, bool with_sinks = true);
  void sum_tiles_apart(Range tiles, const Slots& slots, int64_t first_slot);
  void add_to_first_and_finish(const Slots& slots, Range others);

 private:
  void begin_scoring(int64_t reserved_floats = 0);
  void place_sums(const Rows& rows);
  void sum_from_start(Range tiles, bool with_sinks);
  bool weigh(int64_t tile);
  void add_biases_and_mask(const TileVisibility& visibility, uint32_t rows_with_mask);
  void sum_values_of(int64_t tile, bool has_next, const Rescale* rescale);
  void finish();

  const Attention& call_;
  KeyScorer scorer_;
  bool sums_in_out_;  // an f32 output holds its own sums, which leaves the stack for more rows
  int64_t most_rows_;
  Panel panel_;
  TileRow* scores_ = nullptr;
  float* sums_[kPanelRows];
  KeySet visible_[kPanelRows];
  Softmax all_{};  // over the tiles so far
  Softmax tile_{};
  Rescale rescale_;
  alignas(kLineBytes) float room_[kPanelFloats];
};

}  // namespace posenc::detail
