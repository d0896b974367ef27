#include "ops/rotation/plan.h"

#include <numeric>

#include "kernels/sum.h"

namespace posenc::detail {

void plan_large_operand(const Rotation& call, const Operand& operand, bool in_place, Route& route) {
  // Pieces are written in passes of their own, which would each stream part of a cache line.
  const HeadLayout& head = call.head;
  RotateShape& shape = route.shape;
  shape.streaming = !in_place && !operand.is_quantized() && !operand.slotted && !operand.planes &&
                    head.block_count == 1 && may_stream(operand.out, std::gcd(head.pairs, head.unrotated.size()));

  // Prefetch the same place in a row that comes a little later. Stores that miss the cache gain most by it.
  const Tensor& in = operand.in;
  const bool stores_miss = !in_place && !shape.streaming && !operand.slotted;
  const int along = is_heads_first(operand) || in.shape[2] * in.stride_bytes[2] <= kLookaheadBytes ? 1 : 2;
  if (in.stride_bytes[along] == 0 || (in.bytes < kBeyondCachesBytes && !stores_miss)) return;
  const int64_t rows = ceil_div(kLookaheadBytes, in.stride_bytes[along]);
  shape.in.lookahead_bytes = rows * in.stride_bytes[along];
  if (stores_miss) shape.out.lookahead_bytes = rows * operand.out.stride_bytes[along];
}

void plan_boxes(const Rotation& call, const Operand& operand, Route& route) {
  constexpr int64_t kStreams = 4;              // that the hardware's prefetcher follows with ease
  constexpr int64_t kSeveralPassBytes = 8192;  // of input: it stays in the first cache from one pass to the next
  route.box_heads = std::max<int64_t>(is_heads_first(operand) ? std::min(kStreams, route.heads) : route.heads, 1);
  route.box_tokens = INT64_MAX;
  const bool staged = operand.is_quantized() && (call.head.pairs > 0 || operand.normed);
  if (route.heads == 0 || (call.head.is_one_piece() && !operand.normed && !staged)) return;
  const int64_t room = staged ? kStagedFloats / operand.in.width() : kSeveralPassBytes / operand.in.row_bytes();
  const int64_t rows = std::clamp<int64_t>(room, 1, kMaxRmsRows);
  // The windows of a wide head take turns in the phasor cache, so it fills once for all heads only if they go together.
  if (operand.normed || call.head.pairs <= kWindowPairs) route.box_heads = std::min(route.box_heads, rows);
  route.box_tokens = rows < 2 * route.box_heads ? 1 : rows / route.box_heads;
  // The first pass over a box is too quick to hide its reads, so the last one fetches the next box.
  const RotateShape::Side& in = route.shape.in;
  if (operand.normed && operand.in.bytes > kFirstCacheBytes && !is_heads_first(operand)) {
    route.shape.in.lookahead_bytes = route.box_heads < route.heads ? route.box_heads * in.head_stride_bytes
                                                                   : route.box_tokens * in.token_stride_bytes;
  }
}

}  // namespace posenc::detail
