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

// An operand's way to the kernel, and its memory.
struct RoutedBuffers {
  const Route* route;
  const RotateBuffers* buffers;
};

// What one run of a plan works on.
template <int kOperands>
struct RotationRun {
  const Rotation* call;
  const RotationPlan* plan;
  RoutedBuffers operands[kOperands];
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
void rotate_in_boxes(const Rotation& call, int operand, RoutedBuffers rows, const Tokens& step, Range heads,
                     PhasorSupply& phasors);

// A step is some tokens of one sequence, whose phasors the operands share. `heads` counts the first operand's heads,
// then the second's.
template <int kOperands, class Supply>
void rotate_step(const RotationRun<kOperands>& run, Tokens step, Range heads, Supply& phasors) {
  for (int i = 0; i < kOperands; ++i) {
    const Route& route = *run.operands[i].route;
    const Range own =
        kOperands == 1 ? heads : Range{std::max<int64_t>(heads.begin, 0), std::min(heads.end, route.heads)};
    heads = {heads.begin - route.heads, heads.end - route.heads};
    if (kOperands > 1 && own.size() <= 0) continue;
    if (route.one_box) [[likely]] {
      RotateBox box = box_of(route, *run.operands[i].buffers, step, step.first, own);
      box.phasors = phasors.get(i, step, 0);
      route.loop(route.shape, box);
    } else {
      rotate_in_boxes(*run.call, i, run.operands[i], Tokens(step), own, phasors);
    }
  }
}

// A Supply is made from the run.
template <class Supply, class Run>
POSENC_NOINLINE POSENC_FLATTEN void walk_share(const Run& run, const Share& share) {
  Supply phasors(run);
  const RotationPlan& plan = *run.plan;
  const int64_t together = plan.sequences_together ? share.sequences.size() : 1;
  for (int64_t first = share.sequences.begin; first < share.sequences.end; first += together) {
    for (int64_t t = share.tokens.begin; t < share.tokens.end; t += plan.step_tokens) {
      for (int64_t b = first; b < first + together; ++b)
        rotate_step(run, {b, t, std::min(plan.step_tokens, share.tokens.end - t)}, share.heads, phasors);
    }
  }
  if (plan.streams) fence_streaming_stores();
}

template <class Supply, class Run>
void take_the_one_step(const Run& run) {
  Supply phasors(run);
  rotate_step(run, {0, 0, run.plan->work.tokens}, {0, run.plan->work.heads}, phasors);
}

// A supply with a tile needs a frame of its own, or the tile would still take stack under walk_share()'s.
template <class Supply, class Run>
POSENC_NOINLINE POSENC_FLATTEN void take_the_one_step_in_own_frame(const Run& run) {
  take_the_one_step<Supply>(run);
}

template <class Supply, class Run>
void run_rotation(const Run& run, const Threads& threads) {
  const RotationPlan& plan = *run.plan;
  if (plan.one_step && is_serial(threads, plan.work))
    return sizeof(Supply) >= kTileFloats * sizeof(float) ? take_the_one_step_in_own_frame<Supply>(run)
                                                         : take_the_one_step<Supply>(run);
  split<walk_share<Supply, Run>>(threads, plan.work, Run(run));
}

}  // namespace posenc::detail
