#pragma once

// Plans and runs a checked call on the stack, computing its phasors as it goes.

#include "kernels/combine.h"
#include "ops/rotation/walk.h"

namespace posenc::detail {

template <int kOperands>
class StackPhasors final : public PhasorSupply {
 public:
  explicit StackPhasors(const RotationRun& run)
      : run_(run),
        computed_(run.call.target, run.call.phases, run.call.head.pairs, run.plan.phasors,
                  run.call.has_learned ? &run.call.learned : nullptr, run.call.has_ids ? &run.call.ids : nullptr) {}

  int64_t most_tokens() const { return computed_.most_tokens(); }

  PhasorRows get(int operand, Tokens step, int64_t pair) override {
    if (run_.call.head.pairs == 0) return {};
    const float scale = run_.routes[operand]->phasor_scale;
    if constexpr (kOperands == 2) {
      if (scale != run_.routes[1 - operand]->phasor_scale) return computed_.rows(scaled_copy(step, pair, scale), pair);
    }
    return computed_.rows(computed_.window(step, pair, scale), pair);
  }

 private:
  // Where the operands' scales differ, the phases are still computed once.
  const float* scaled_copy(Tokens step, int64_t pair, float scale) {
    float* const unscaled = computed_.window(step, pair, 1);
    if (scale == 1) return unscaled;
    const PhasorForm& form = run_.plan.phasors;
    const int64_t first = pair & -kWindowPairs;
    return scaled_.get({form.distinct(step), first, scale}, [&](float* floats) {
      const int64_t plane = form.plane_floats(computed_.window_pairs());
      convert_rows(run_.call.target, Rows::of(unscaled, plane), Rows::of(floats, plane), 2 * form.distinct(step).count,
                   form.floats(std::min(kWindowPairs, run_.call.head.pairs - first)), scale);
    });
  }

  const RotationRun& run_;
  ComputedPhasors<kTileFloats> computed_;
  PhasorCache<kOperands == 2 ? kTileFloats : 1> scaled_;
};

template <int kOperands>
void run_share_on_stack(const RotationRun& run, const Share& share) {
  StackPhasors<kOperands> phasors(run);
  const bool one_step =
      share.tokens.size() == 1 || run.call.head.pairs == 0 || (kOperands == 1 && run.plan.phasors.same_for_all_tokens);
  walk_rotation<kOperands>(run, share, one_step ? share.tokens.size() : phasors.most_tokens(), phasors);
}

template <int kOperands>
void plan_and_run(const Rotation& call, const Threads& threads) {
  RotationPlan plan;
  plan_rotation<kOperands>(call, plan);
  RotateBuffers buffers[kOperands];
  for (int i = 0; i < kOperands; ++i) {
    const Operand& operand = call.operands[i];
    buffers[i] = {
        .in = operand.in.data, .out = operand.out.data, .gain = operand.has_gain() ? operand.norm.gain.data : nullptr};
  }
  const RotationRun run{.call = call,
                        .plan = plan,
                        .routes = {plan.routes, plan.routes + kOperands - 1},
                        .buffers = {buffers, buffers + kOperands - 1}};
  split<run_share_on_stack<kOperands>>(threads, plan.work, run);
}

}  // namespace posenc::detail
