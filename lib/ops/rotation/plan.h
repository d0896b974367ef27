#pragma once

// Chooses, once, each operand's loop and how its rows are cut into boxes. A plan holds none of the buffers.

#include "kernels/rotate.h"
#include "ops/common/computed_phasors.h"
#include "ops/common/memory.h"
#include "ops/rotation/check.h"

namespace posenc::detail {

// How one operand's rows reach the kernel.
struct Route {
  RotateLoop loop;  // for the head's first piece, which is usually all of it
  bool one_box;     // that loop takes any tokens and heads of a sequence, with nothing to do between them
  float phasor_scale;
  int64_t heads;
  int64_t in_sequence_stride_bytes;
  int64_t out_sequence_stride_bytes;
  RotateShape shape;
  int64_t box_heads;  // the most, unless one_box
  int64_t box_tokens;
};

struct RotationPlan {
  Work work;
  int operand_count;
  PhasorForm phasors;
  bool sequences_together;  // they take turns within each step of tokens, to share its phasors
  bool streams;
  bool one_step;  // holds all the work, so the walk needs no loop
  int64_t step_tokens;
  Route routes[2];

  // The supply of phasors decides it.
  void set_step(int64_t tokens) {
    step_tokens = tokens;
    one_step = work.sequences == 1 && work.tokens <= tokens && work.cost > 0 && !streams;
  }
};

inline Turn turn_of(const Rotation& call) {
  if (call.head.pairing == Pairing::deinterleave) return call.inverse ? Turn::interleave : Turn::deinterleave;
  return call.head.pairing == Pairing::half ? Turn::half : Turn::adjacent;
}

// Points a shape at a piece of the head.
inline void set_piece(const Operand& operand, const Piece& piece, RotateShape& shape) {
  const bool reads_half = shape.turn == Turn::half || shape.turn == Turn::interleave;
  const bool writes_half = shape.turn == Turn::half || shape.turn == Turn::deinterleave;
  shape.pairs = piece.pairs;
  shape.in.channel = reads_half ? piece.half_channel : piece.adjacent_channel;
  shape.out.channel = writes_half ? piece.half_channel : piece.adjacent_channel;
  shape.in.partner = operand.planes ? operand.in_plane_distance : piece.partner;
  shape.out.partner = operand.planes ? operand.out_plane_distance : piece.partner;
}

// Each head's tokens lie together, and there are enough of them to follow a few heads at a time.
inline bool is_heads_first(const Operand& operand) {
  constexpr int64_t kShortRunTokens = 8;  // the hardware's prefetcher would not catch on
  return operand.in.shape[1] > kShortRunTokens && operand.out.stride_bytes[1] < operand.out.stride_bytes[2];
}

// The kernel's view of a quantized operand: a side that is quantized is a tile of f32 rows.
inline RotateShape staged_shape(const Route& route, int64_t width) {
  RotateShape shape = route.shape;
  for (RotateShape::Side* side : {&shape.in, &shape.out}) {
    if (!is_among(side->type, kQuantized)) continue;
    side->type = DType::f32;
    side->head_stride_bytes = size_of(DType::f32, width);
    side->token_stride_bytes = route.box_heads * side->head_stride_bytes;
    side->lookahead_bytes = 0;
  }
  return shape;
}

// Sets a route's prefetching and streaming.
void plan_large_operand(const Rotation& call, const Operand& operand, bool in_place, Route& route);

// Sets the size of a route's boxes.
void plan_boxes(const Rotation& call, const Operand& operand, Route& route);

inline void plan_route(const Rotation& call, const Operand& operand, bool in_place, Route& route) {
  const Tensor& in = operand.in;
  const Tensor& out = operand.out;
  const HeadLayout& head = call.head;
  const double magnitude = call.inverse ? 1 / call.phases.magnitude : call.phases.magnitude;
  // Adding 0 turns -0 into 0, so that scales which compare equal have equal phasors.
  route.phasor_scale = static_cast<float>(operand.normed ? magnitude : magnitude * operand.scale) + 0.0F;
  route.heads = in.empty() ? 0 : in.shape[2];
  route.in_sequence_stride_bytes = in.stride_bytes[0];
  route.out_sequence_stride_bytes = out.stride_bytes[0];

  RotateShape& shape = route.shape;
  shape.in.type = in.type;
  shape.in.token_stride_bytes = in.stride_bytes[1];
  shape.in.head_stride_bytes = in.stride_bytes[2];
  shape.out.type = out.type;
  shape.out.token_stride_bytes = out.stride_bytes[1];
  shape.out.head_stride_bytes = out.stride_bytes[2];
  shape.turn = turn_of(call);
  const Block& block = head.first_block;
  set_piece(operand,
            {.first_pair = 0,
             .pairs = block.pairs(),
             .half_channel = block.channel,
             .adjacent_channel = block.channel,
             .partner = block.pairs()},
            shape);
  shape.unrotated = in_place && operand.scale == 1 && !operand.normed ? Range{0, 0} : head.unrotated;
  shape.unrotated_scale = operand.scale;
  shape.normed = operand.normed;
  shape.has_gain = operand.has_gain();
  shape.gain = !shape.has_gain ? RotateShape::Gain{}
                               : RotateShape::Gain{.type = operand.norm.gain.type,
                                                   .offset = operand.norm.gain_offset,
                                                   .head_stride_bytes = operand.norm.gain.stride_bytes[2]};
  shape.streaming = false;
  shape.in.lookahead_bytes = shape.out.lookahead_bytes = shape.phasor_lookahead_tokens = 0;
  if (std::max(in.bytes, out.bytes) >= kBeyondOwnCachesBytes) plan_large_operand(call, operand, in_place, route);
  static_assert(2 * kMaxReorderedPairs >= kMaxDeinterleavedSpan);
  route.one_box = head.is_one_piece() && !operand.is_quantized() && !operand.normed && !operand.slotted &&
                  !call.keeps_still_rows && !is_heads_first(operand);
  if (!route.one_box) plan_boxes(call, operand, route);
  route.loop = operand.is_quantized() ? choose_rotate_loop(call.target, staged_shape(route, in.width()))
                                      : choose_rotate_loop(call.target, shape);
}

// kOperands is the call's operand_count.
template <int kOperands>
void plan_rotation(const Rotation& call, RotationPlan& plan) {
  const Tensor& first = call.operands[0].in;
  plan.work = {.sequences = first.shape[0],
               .tokens = first.shape[1],
               .heads = 0,
               .cost = 0,
               .tokens_in_order = call.slots_may_repeat};
  plan.operand_count = kOperands;
  plan.phasors =
      PhasorForm::of(call.phases.positions, call.head.pairing == Pairing::adjacent, call.inverse, call.has_ids);
  plan.sequences_together = plan.phasors.same_for_all_sequences && !call.slots_may_repeat;
  plan.streams = false;
  for (int i = 0; i < kOperands; ++i) {
    const Operand& operand = call.operands[i];
    plan_route(call, operand, operand.in_place, plan.routes[i]);
    plan.work.heads += plan.routes[i].heads;
    plan.work.cost += operand.in.payload();
    plan.streams |= plan.routes[i].shape.streaming;
  }
}

}  // namespace posenc::detail
