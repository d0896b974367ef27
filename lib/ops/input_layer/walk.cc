// Walks encode() and embed(). A box of rows passes through the stages that the call asks for: combine, norm, dropout,
// polar. Each stage but the last writes an f32 tile, so memory is read once and written once.

#include "ops/input_layer/walk.h"

#include "kernels/combine.h"
#include "kernels/layer_norm.h"
#include "kernels/polar.h"
#include "ops/input_layer/batched_decode.h"
#include "ops/input_layer/dropout.h"
#include "ops/input_layer/encoding.h"
#include "ops/input_layer/layer_norm.h"

namespace posenc::detail {
namespace {

class Stages {
 public:
  Stages(const InputLayer& call, const InputLayerPlan& plan) : call_(call), plan_(plan), encoding_(call) {}

  // `later` is a box to prefetch, or null.
  void write(const Box& box, const Box* later) {
    box_ = &box;
    later_ = later;
    if (call_.normed) find_statistics();
    for_each_window([&](Range channels) { write_window(channels); });
  }

 private:
  enum class Pass { first, last };

  template <class Visit>
  void for_each_window(const Visit& visit) const {
    for (int64_t c = box_->channels.begin; c < box_->channels.end; c += plan_.window)
      visit(Range{c, std::min(c + plan_.window, box_->channels.end)});
  }

  bool fits_one_window() const { return box_->channels.size() <= plan_.window; }
  Rows stage(Range channels) { return Rows::of(encoding_.stage_tile(), whole_lines(channels.size())); }

  // The later box's counterpart of these channels. A norm's first pass fetches one half of it and its last pass the
  // other, so that memory is busy during both.
  Lookahead lookahead(const Rows& later_rows, Range channels, Pass pass) const {
    const Lookahead all = Lookahead::of(later_rows.from(later_->channels.begin + channels.begin - box_->channels.begin),
                                        plan_.prefetches_by_row);
    return call_.normed ? all.half(pass == Pass::first ? 0 : 1, channels.size()) : all;
  }
  Lookahead later_x(Range channels, Pass pass) const {
    return later_ ? lookahead(later_->x(call_), channels, pass) : Lookahead{};
  }
  Lookahead later_out(Range channels, Pass pass) const {
    return later_ && plan_.prefetches_out ? lookahead(later_->out(call_), channels, pass) : Lookahead{};
  }

  // combine(scale * x + type, encoding), short of the phases of complex output.
  void combine(Range channels, const Rows& out) {
    const Box& box = *box_;
    const int64_t x_width = call_.x.width();
    if (const Range of_x{channels.begin, std::min(channels.end, x_width)}; of_x.size() > 0) {
      const bool mixes =
          call_.encoding_width > 0 && (call_.combine == Combine::add || call_.combine == Combine::multiply);
      const RowOperation operation = call_.combine == Combine::add ? RowOperation::add : RowOperation::multiply;
      CombineJob job{.x = box.x(call_).from(of_x.begin),
                     .out = out,
                     .count = box.tokens.count,
                     .width = of_x.size(),
                     .operation = mixes ? operation : RowOperation::copy,
                     .encoding = mixes ? encoding_.rows(box, of_x) : Rows{},
                     .types = call_.type_table.rows_at(box.type_ids).from(of_x.begin),
                     .scale = call_.scale,
                     .row_scales = call_.row_scales.empty() ? nullptr : box.scales,
                     .later_x = later_x(of_x, Pass::first),
                     .later_out = later_out(of_x, Pass::first)};
      if (combine_loop_ == nullptr) combine_loop_ = choose_combine_loop(call_.target, job);
      combine_loop_(job);
    }
    if (channels.end > x_width) {
      const int64_t first = std::max(channels.begin, x_width);
      convert_rows(call_.target, encoding_.rows(box, {first - x_width, channels.end - x_width}),
                   out.from(first - channels.begin), box.tokens.count, channels.end - first);
    }
  }

  // A row that fits one window stays in the stage. A wider one is combined again for each pass.
  void find_statistics() {
    if (fits_one_window()) combine(box_->channels, stage(box_->channels));
    statistics_.find(call_.target, box_->tokens.count, call_.width(), call_.epsilon, [&](const auto& visit) {
      for_each_window([&](Range channels) {
        if (!fits_one_window()) combine(channels, stage(channels));
        visit(stage(channels), channels.size());
      });
    });
  }

  void normalize(Range channels, const Rows& out) {
    if (!fits_one_window()) combine(channels, stage(channels));
    normalize_rows(call_.target, {.x = stage(channels),
                                  .out = out,
                                  .count = box_->tokens.count,
                                  .width = channels.size(),
                                  .means = statistics_.means,
                                  .factors = statistics_.factors,
                                  .gain = call_.gain.rows(0, 0, 0).from(channels.begin),
                                  .bias = call_.bias.rows(0, 0, 0).from(channels.begin),
                                  .later_x = later_x(channels, Pass::last),
                                  .later_out = later_out(channels, Pass::last)});
  }

  void write_complex(Range channels) {
    const bool planes = call_.combine == Combine::complex_planes;
    polar_rows(call_.target, {.amplitudes = stage(channels),
                              .out = box_->out(call_).from(planes ? channels.begin : 2 * channels.begin),
                              .count = box_->tokens.count,
                              .width = channels.size(),
                              .planes = planes,
                              .plane_distance = call_.out.stride_bytes[0] / size_of(call_.out.type),
                              .phasors = encoding_.phasors(*box_, channels)});
  }

  void write_window(Range channels) {
    const bool drops = call_.dropout.p != 0;
    const Rows real = call_.is_complex() ? stage(channels) : box_->out(call_).from(channels.begin);
    const Rows before_dropout = drops ? stage(channels) : real;
    call_.normed ? normalize(channels, before_dropout) : combine(channels, before_dropout);
    if (drops) drop(call_.target, call_.dropout, box_->tokens, channels, before_dropout, real);
    if (call_.is_complex()) write_complex(channels);
  }

  const InputLayer& call_;
  const InputLayerPlan& plan_;
  const Box* box_ = nullptr;
  const Box* later_ = nullptr;
  CombineLoop combine_loop_ = nullptr;  // the first box chooses it
  RowStatistics statistics_;
  EncodingRows encoding_;
};

// A box is written once the next one is known, so that it can prefetch that one's rows.
void write_share(const InputLayer& call, const Share& share) {
  const InputLayerPlan plan = plan_input_layer(call);
  Stages stages(call, plan);
  PositionCounter counter;
  Box boxes[2];
  const Box* waiting = nullptr;
  const int64_t together = plan.sequences_together ? share.sequences.size() : 1;
  for (int64_t first = share.sequences.begin; first < share.sequences.end; first += together) {
    for (int64_t t = share.tokens.begin; t < share.tokens.end; t += plan.box_tokens) {
      const int64_t count = std::min(plan.box_tokens, share.tokens.end - t);
      for (int64_t c = 0; c < call.width(); c += plan.box_channels) {
        for (int64_t b = first; b < first + together; ++b) {
          Box& next = boxes[waiting == boxes ? 1 : 0];
          next.select(call, {b, t, count}, {c, std::min(c + plan.box_channels, call.width())}, counter);
          if (waiting) stages.write(*waiting, plan.prefetches && count >= waiting->tokens.count ? &next : nullptr);
          waiting = &next;
        }
      }
    }
  }
  if (waiting) stages.write(*waiting, nullptr);
  if (call.out.streaming) fence_streaming_stores();
}

}  // namespace

void run_input_layer(InputLayer& call, const Threads& threads) {
  join_decode_step(call);
  if (call.out.data != call.x.data) stream_if_large(call.out, std::gcd(call.x.width(), call.width()));
  split<write_share>(
      threads, {.sequences = call.out.shape[1], .tokens = call.out.shape[2], .heads = 1, .cost = call.out.payload()},
      call);
}

}  // namespace posenc::detail
