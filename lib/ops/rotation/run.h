#pragma once

// Plans and runs a checked call on the stack, computing its phasors as it goes.

#include "kernels/combine.h"
#include "ops/rotation/walk.h"

namespace posenc::detail {

inline constexpr int64_t kStepFloats = 2 * kTileFloats;  // two operands each have half, in case their scales differ

template <int kOperands>
class StackPhasors final : public PhasorSupply {
 public:
  explicit StackPhasors(const RotationRun<kOperands>& run)
      : run_(run),
        computed_(run.call->target, run.call->phases, run.call->head.pairs, run.plan->phasors,
                  run.call->has_learned ? &run.call->learned : nullptr, run.call->has_ids ? &run.call->ids : nullptr) {}

  PhasorRows get(int operand, Tokens step, int64_t pair) override {
    if (run_.call->head.pairs == 0) return {};
    const float scale = run_.operands[operand].route->phasor_scale;
    if constexpr (kOperands == 2) {
      if (scale != run_.operands[1 - operand].route->phasor_scale)
        return computed_.rows(scaled_copy(step, pair, scale), pair);
    }
    return computed_.rows(computed_.window(step, pair, scale), pair);
  }

 private:
  // Where the operands' scales differ, the phases are still computed once.
  const float* scaled_copy(Tokens step, int64_t pair, float scale) {
    float* const unscaled = computed_.window(step, pair, 1);
    if (scale == 1) return unscaled;
    const PhasorForm& form = run_.plan->phasors;
    const int64_t first = round_down(pair, kWindowPairs);
    return scaled_.get({form.distinct(step), first, scale}, [&](float* floats) {
      const int64_t plane = form.plane_floats(computed_.window_pairs());
      convert_rows(run_.call->target, Rows::of(unscaled, plane), Rows::of(floats, plane), 2 * form.distinct(step).count,
                   form.floats(std::min(kWindowPairs, run_.call->head.pairs - first)), scale);
    });
  }

  RotationRun<kOperands> run_;
  ComputedPhasors<kStepFloats / kOperands> computed_;
  PhasorCache<kOperands == 2 ? kStepFloats / 2 : 1> scaled_;
};

// The most tokens in a step whose phasors are computed.
template <int kOperands>
int64_t computed_step_tokens(const Rotation& call, const RotationPlan& plan) {
  const Work& work = plan.work;
  const bool computed_once = call.head.pairs == 0 || (plan.phasors.same_for_all_tokens && kOperands == 1);
  if (work.tokens <= 1 || computed_once) return std::max<int64_t>(work.tokens, 1);
  const int64_t most = ComputedPhasors<kStepFloats / kOperands>::most_tokens(plan.phasors, call.head.pairs);
  // A lone head's phases take as long as memory does. In steps this short, the rows that are on their way arrive
  // meanwhile.
  constexpr int64_t kInFlightBytes = 2048;
  const bool overlaps = work.heads == 1 && work.sequences == 1 && plan.routes[0].shape.in.lookahead_bytes != 0;
  return overlaps ? std::clamp<int64_t>(kInFlightBytes / call.operands[0].in.row_bytes(), 1, most) : most;
}

template <int kOperands>
void plan_and_run(const Rotation& call, const Threads& threads) {
  RotationPlan plan;
  plan_rotation<kOperands>(call, plan);
  plan.set_step(computed_step_tokens<kOperands>(call, plan));
  RotateBuffers buffers[kOperands];
  RotationRun<kOperands> run{.call = &call, .plan = &plan, .operands = {}};
  for (int i = 0; i < kOperands; ++i) {
    const Operand& operand = call.operands[i];
    buffers[i] = {
        .in = operand.in.data, .out = operand.out.data, .gain = operand.has_gain() ? operand.norm.gain.data : nullptr};
    run.operands[i] = {.route = &plan.routes[i], .buffers = &buffers[i]};
  }
  run_rotation<StackPhasors<kOperands>>(run, threads);
}

}  // namespace posenc::detail
