#pragma once

// A box's rows of the encoding: a borrowed table's, or computed ones that the sequences may share.

#include "ops/common/sinusoid_rows.h"
#include "ops/input_layer/box.h"
#include "ops/input_layer/plan.h"

namespace posenc::detail {

class EncodingRows {
 public:
  explicit EncodingRows(const InputLayer& call) : call_(call) {}

  // For add, multiply and concat.
  Rows rows(const Box& box, Range channels) {
    if (call_.picks_table_rows()) return call_.table.rows_at(box.positions).from(channels.begin);
    if (!call_.table.empty())
      return call_.table.rows(0, 0, call_.positions.start + box.tokens.first).from(channels.begin);
    const int64_t stride = whole_lines(channels.size());
    const auto fill = [&](const Series& positions, Tokens tokens, float* floats) {
      fill_sinusoid_rows(call_.target, *call_.sinusoid, positions, tokens, channels, Rows::of(floats, stride));
    };
    return Rows::of(computed(box, channels, fill), call_.tokens_share_encoding() ? 0 : stride);
  }

  // For complex output, where each channel has a phase.
  PhasorRows phasors(const Box& box, Range channels) {
    const int64_t plane = whole_lines(channels.size());
    const float* cos = computed(box, channels, [&](const Series& positions, Tokens tokens, float* floats) {
      const LearnedRows learned = call_.learned.rows(box.ids);
      fill_phasors(call_.target, {.source = {.positions = &positions,
                                             .ladder = call_.sinusoid ? &call_.sinusoid->ladder : nullptr,
                                             .learned = call_.learned.given() ? &learned : nullptr},
                                  .tokens = tokens,
                                  .pairs = channels,
                                  .cos = floats,
                                  .sin = floats + plane,
                                  .stride_floats = 2 * plane});
    });
    return {.cos = cos, .sin = cos + plane, .stride_floats = call_.tokens_share_encoding() ? 0 : 2 * plane};
  }

  // Free whenever the call has a stage.
  float* stage_tile() { return cache_.floats() + kEncodingFloats; }

 private:
  template <class Fill>
  float* computed(const Box& box, Range channels, const Fill& fill) {
    Tokens tokens = call_.tokens_share_encoding() ? Tokens{0, 0, 1} : box.tokens;
    if (call_.sequences_share_encoding()) tokens.sequence = 0;
    return cache_.get({tokens, channels.begin}, [&](float* floats) {
      if (!call_.padding) return fill(call_.positions, tokens, floats);
      fill(Series::over(const_cast<int64_t*>(box.positions), tokens.count), {0, 0, tokens.count}, floats);
    });
  }

  const InputLayer& call_;
  PhasorCache<kEncodingFloats + kStageFloats> cache_;
};

}  // namespace posenc::detail
