#pragma once

// Walks a planned rotation: which rows meet which phasors, in which order.

#include "ops/rotation/plan.h"
#include "posenc/plan.h"

namespace posenc::detail {

// Where a walk gets its phasors: from a cache that computes them, or from a RotatePlan's table.
class PhasorSupply {
 public:
  // Those of the step's first token, from `pair` on and times the operand's phasor_scale. They last until the next
  // call.
  virtual PhasorRows get(int operand, Tokens step, int64_t pair) = 0;

 protected:
  ~PhasorSupply() = default;
};

// What one run of a plan works on.
struct RotationRun {
  const Rotation& call;
  const RotationPlan& plan;
  const Route* routes[2];
  const RotateBuffers* buffers[2];
};

// The box of some tokens and heads, written to the tokens from `out_token` on. It has no phasors yet.
inline RotateBox box_of(const Route& route, const RotateBuffers& buffers, Tokens tokens, int64_t out_token,
                        Range heads) {
  const RotateShape& shape = route.shape;
  RotateBox box;
  box.in = static_cast<const char*>(buffers.in) + tokens.sequence * route.in_sequence_stride_bytes +
           tokens.first * shape.in.token_stride_bytes + heads.begin * shape.in.head_stride_bytes;
  box.out = static_cast<char*>(buffers.out) + tokens.sequence * route.out_sequence_stride_bytes +
            out_token * shape.out.token_stride_bytes + heads.begin * shape.out.head_stride_bytes;
  box.tokens = tokens.count;
  box.heads = heads.size();
  return box;
}

// One step of an operand whose route is not one_box.
void rotate_in_boxes(const RotationRun& run, int operand, Tokens step, Range heads, PhasorSupply& phasors);

// Takes the tokens a step at a time. Within a step, the sequences and the operands share its phasors.
template <int kOperands, class Supply>
void walk_rotation(const RotationRun& run, const Share& share, int64_t step_tokens, Supply& phasors) {
  const int64_t together = run.plan.sequences_together ? share.sequences.size() : 1;
  for (int64_t first = share.sequences.begin; first < share.sequences.end; first += together) {
    for (int64_t t = share.tokens.begin; t < share.tokens.end; t += step_tokens) {
      for (int64_t b = first; b < first + together; ++b) {
        const Tokens step{b, t, std::min(step_tokens, share.tokens.end - t)};
        Range heads = share.heads;  // counts the first operand's heads, then the second's
        for (int i = 0; i < kOperands; ++i) {
          const Route& route = *run.routes[i];
          const Range own =
              kOperands == 1 ? heads : Range{std::max<int64_t>(heads.begin, 0), std::min(heads.end, route.heads)};
          heads = {heads.begin - route.heads, heads.end - route.heads};
          if (kOperands > 1 && own.size() <= 0) continue;
          if (route.one_box) {
            RotateBox box = box_of(route, *run.buffers[i], step, t, own);
            box.phasors = phasors.get(i, step, 0);
            route.loop(route.shape, box);
          } else {
            rotate_in_boxes(run, i, step, own, phasors);
          }
        }
      }
    }
  }
  if (run.plan.streams) fence_streaming_stores();
}

}  // namespace posenc::detail
