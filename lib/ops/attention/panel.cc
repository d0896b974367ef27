#include "ops/attention/panel.h"

#include <cfloat>

#include "kernels/combine.h"
#include "kernels/values.h"

namespace posenc::detail {

PanelAttention::PanelAttention(const Attention& call)
    : call_(call),
      scorer_(call, &call.transform),
      sums_in_out_(call.out.type == DType::f32 && (call.out.data != call.queries.data || scorer_.stays_staged())),
      most_rows_(KeyScorer::most_rows(call.head, sums_in_out_ ? 0 : whole_lines(call.out.width()))) {}

void PanelAttention::attend(Range tiles) {
  if (sums_in_out_) {
    begin_scoring();
    for (int64_t r = 0; r < panel_.size(); ++r)
      sums_[r] = call_.out.rows(panel_.sequence, panel_.queries[r], panel_.heads[r]).row<float>(0);
  } else {
    const int64_t stride = whole_lines(call_.out.width());
    begin_scoring(panel_.size() * stride);
    place_sums(Rows::of(room_, stride));
  }
  sum_from_start(tiles, /*with_sinks=*/true);
  finish();
}

void PanelAttention::sum_tiles(Range tiles, const Slot& slot, bool with_sinks) {
  begin_scoring();
  place_sums(slot.sums);
  sum_from_start(tiles, with_sinks);
  slot.save(all_, panel_.size());
}

void PanelAttention::sum_tiles_apart(Range tiles, const Slots& slots, int64_t first_slot) {
  begin_scoring();
  for (int64_t tile = tiles.begin; tile < tiles.end; ++tile) {
    const Slot slot = slots.at(panel_, first_slot + tile - tiles.begin);
    if (weigh(tile)) {
      place_sums(slot.sums);
      sum_values_of(tile, tile + 1 < tiles.end, nullptr);
    } else {
      std::fill_n(tile_.peaks, panel_.size(), -FLT_MAX);
      std::fill_n(tile_.totals, panel_.size(), 0.0F);
    }
    slot.save(tile_, panel_.size());
  }
}

void PanelAttention::add_to_first_and_finish(const Slots& slots, Range others) {
  const Slot first = slots.at(panel_, 0);
  first.load(all_, panel_.size());
  place_sums(first.sums);
  for (int64_t other = others.begin; other < others.end; ++other) {
    const Slot slot = slots.at(panel_, other);
    slot.load(tile_, panel_.size());
    join_softmax(call_.target, {.all = &all_, .tile = &tile_, .rows = panel_.size(), .rescale = &rescale_});
    join_sums(call_.target, {.tile_sums = slot.sums,
                             .tile = &tile_,
                             .rows = panel_.size(),
                             .width = call_.out.width(),
                             .sums = sums_,
                             .rescale = &rescale_});
  }
  finish();
}

void PanelAttention::begin_scoring(int64_t reserved_floats) {
  scores_ = scorer_.begin(panel_, std::span(room_).subspan(static_cast<size_t>(reserved_floats)));
}

void PanelAttention::place_sums(const Rows& rows) {
  for (int64_t r = 0; r < panel_.size(); ++r) sums_[r] = rows.row<float>(r);
}

// A sink is a first key, whose value is 0.
void PanelAttention::sum_from_start(Range tiles, bool with_sinks) {
  std::fill_n(all_.peaks, panel_.size(), -INFINITY);
  if (with_sinks && !call_.sinks.empty()) {
    panel_.for_each_run([&](Range rows) {
      convert_rows(call_.target, call_.sinks.rows(0, 0, 0).from(panel_.heads[rows.begin]),
                   Rows::one(all_.peaks + rows.begin, DType::f32), 1, rows.size());
    });
  }
  for (int64_t r = 0; r < panel_.size(); ++r) {
    const float sink = all_.peaks[r];
    all_.totals[r] = sink == -INFINITY ? 0 : 1 + (sink - sink);  // NaN, unless it is finite
    all_.peaks[r] = std::max(sink, -FLT_MAX);
    std::fill_n(sums_[r], call_.out.width(), 0.0F);
  }
  for (int64_t tile = tiles.begin; tile < tiles.end; ++tile) {
    if (!weigh(tile)) continue;
    join_softmax(call_.target, {.all = &all_, .tile = &tile_, .rows = panel_.size(), .rescale = &rescale_});
    sum_values_of(tile, tile + 1 < tiles.end, &rescale_);
  }
}

// Returns whether any row sees a key of the tile.
bool PanelAttention::weigh(int64_t tile) {
  static_assert(kPanelRows <= 32, "rows_with_mask has a bit for each");
  const TileVisibility visibility(call_, panel_.sequence, tile);
  KeySet seen = 0;
  uint32_t rows_with_mask = 0;  // a mask of 0 and -infinity alone need not be added
  MaskedKeys keys{};
  for (int64_t r = 0; r < panel_.size(); ++r) {
    if (r == 0 || panel_.queries[r] != panel_.queries[r - 1] || visibility.mask_differs_by_head())
      keys = visibility.of(panel_.queries[r], panel_.heads[r]);
    seen |= visible_[r] = keys.visible;
    rows_with_mask |= (keys.nonzero != 0 ? 1U : 0U) << r;
  }
  if (seen == 0) return false;
  scorer_.score(tile * kTileKeys, seen);
  if (call_.soft_cap != 0) cap_scores(call_.target, {.scores = scores_, .rows = panel_.size(), .cap = call_.soft_cap});
  if (call_.bias != nullptr || rows_with_mask != 0) add_biases_and_mask(visibility, rows_with_mask);
  weigh_scores(call_.target, {.scores = scores_, .visible = visible_, .rows = panel_.size(), .tile = &tile_});
  return true;
}

POSENC_NOINLINE void PanelAttention::add_biases_and_mask(const TileVisibility& visibility, uint32_t rows_with_mask) {
  const Rows scores = Rows::of(scores_[0], kTileKeys);
  if (call_.bias != nullptr) {
    int32_t positions[kPanelRows];
    for (int64_t r = 0; r < panel_.size(); ++r)
      positions[r] = static_cast<int32_t>(call_.transform.positions.integer(panel_.sequence, panel_.queries[r]));
    BiasJob job{.x = scores,
                .out = scores,
                .count = panel_.size(),
                .table = call_.bias->table,
                .heads = panel_.heads,
                .query_positions = positions};
    BiasKeys<kTileKeys> keys;
    keys.set(call_.phases.positions, visibility.keys(), job);
    add_bias_rows(call_.target, job);
  }
  for (int64_t r = 0; r < panel_.size(); ++r) {
    if ((rows_with_mask >> r & 1) == 0) continue;
    const CombineJob job{.x = visibility.mask_row(panel_.queries[r], panel_.heads[r]),
                         .out = scores.starting_at(r),
                         .count = 1,
                         .width = visibility.keys().count,
                         .operation = RowOperation::add,
                         .encoding = scores.starting_at(r),
                         .scale = call_.mask_factors != nullptr ? call_.mask_factors[panel_.heads[r]] : 1};
    choose_combine_loop(call_.target, job)(job);
  }
}

// Rows go together only if they see the same keys: a weight of 0 would not hide a NaN.
void PanelAttention::sum_values_of(int64_t tile, bool has_next, const Rescale* rescale) {
  const Tensor& values = call_.values;
  const int64_t per_head = panel_.rows_per_key_head();
  const auto keys_of = [&](int64_t r) { return tile_.totals[r] == 0 ? 0 : visible_[r]; };
  // Memory is fastest in order. Where the panel's heads fill the next tile, each fetches one stretch of it.
  const bool packed = panel_.fills_tokens(values);
  const bool in_order = panel_.lies_in_order(values);
  for (int64_t h = 0; h < panel_.key_heads.size(); ++h) {
    ValuesJob job{.values = values.rows(panel_.sequence, tile * kTileKeys, panel_.key_heads.begin + h, 1),
                  .width = values.width(),
                  .rows = {0, h * per_head},
                  .weights = scores_,
                  .sums = sums_,
                  .rescale = rescale};
    const int64_t end = (h + 1) * per_head;
    bool fetches = has_next;  // only the head's first job does
    while (job.rows.end < end) {
      job.rows.begin = job.rows.end;
      job.visible = keys_of(job.rows.end++);
      while (job.rows.end < end && keys_of(job.rows.end) == job.visible) ++job.rows.end;
      if (job.visible == 0) continue;
      const int64_t period = std::exchange(fetches, false) ? period_of(job.visible) : 0;
      job.later = period == 0 ? nullptr : job.values.row(ceil_div(kTileKeys, period) * period);
      job.later_in_order = period == 1 && in_order && job.visible == first_keys(kTileKeys);
      if (job.later_in_order && packed) job.later += h * (kTileKeys - 1) * values.row_bytes();
      sum_values(call_.target, job);
    }
  }
}

// out = sums / totals, or 0 for a row that saw no key.
void PanelAttention::finish() {
  float* const factors = all_.totals;
  for (int64_t r = 0; r < panel_.size(); ++r) factors[r] = factors[r] == 0 ? 0 : 1 / factors[r];
  panel_.for_each_run([&](Range rows) {
    float* const* sums = sums_ + rows.begin;
    const CombineJob job{.x = Rows::of(sums[0], rows.size() > 1 ? sums[1] - sums[0] : 0),
                         .out = call_.out.rows(panel_.sequence, panel_.queries[rows.begin], panel_.heads[rows.begin]),
                         .count = rows.size(),
                         .width = call_.out.width(),
                         .row_scales = factors + rows.begin};
    choose_combine_loop(call_.target, job)(job);
  });
}

}  // namespace posenc::detail
