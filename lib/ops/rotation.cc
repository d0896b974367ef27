// Walks a rotation: which rows meet which phasors, through which stages.

#include "ops/rotation.h"

#include <cmath>

namespace posenc::detail {
namespace {

constexpr int64_t kStageFloats = 2048;
using Tile = PhasorTile<kTileFloats>;
static_assert(4 * Tile::kWindow <= kStageFloats && kMaxDeinterleavedSpan <= 2 * Tile::kWindow);

// A box of rows that the stages take in one go. The rows of a staged box are evenly spaced.
struct Box {
  Rows in;  // the first token's heads
  Rows out;
  int64_t heads;
  int64_t tokens;
  int64_t token;  // the first, within the tile

  int64_t count() const { return heads * tokens; }
};

// How an operand is cut into boxes.
struct Route {
  bool staged;
  bool heads_first;  // each head's tokens lie together
  int64_t most_heads;
  int64_t most_tokens;
  int64_t lookahead;
};

// The bytes from a row to the same place in one that comes a little later.
int64_t lookahead(const Tensor& tensor, bool heads_first) {
  const bool token_is_small = heads_first || tensor.shape[2] * tensor.stride[2] <= kLookahead;
  const int64_t stride = tensor.stride[token_is_small ? 1 : 2];
  return stride == 0 ? 0 : (kLookahead + stride - 1) / stride * stride;
}

Route route_of(const Rotation& call, const Operand& operand, const Share& share) {
  constexpr int64_t kStreams = 4;  // that the hardware's prefetcher follows with ease
  const Tensor& in = operand.in;
  const Tensor& out = operand.out;
  const int64_t heads = in.shape[2];
  Route route{operand.norm != nullptr || call.pairs.pairing == Pairing::deinterleave,
              in.shape[1] > 1 && out.stride[1] < out.stride[2], heads, kMaxTileRows, 0};
  if (route.heads_first && share.tokens.size() > 8) route.most_heads = kStreams;
  if (worth_prefetching(in)) route.lookahead = lookahead(in, route.heads_first);
  if (!route.staged) return route;

  const bool after =
      operand.norm != nullptr && operand.norm->order == NormOrder::after_rotation;  // takes half the stage
  const int64_t rows = rows_per_tile(in.width(), after ? kStageFloats / 2 : kStageFloats);
  const bool evenly_spaced = in.stride[1] == heads * in.stride[2] && out.stride[1] == heads * out.stride[2];
  const bool all_heads = share.heads.begin == 0 && share.heads.end == call.head_count();
  if (evenly_spaced && all_heads && heads > 0 && 2 * heads <= rows) {
    route.most_tokens = rows / heads;
  } else if (share.tokens.size() > heads && heads < 4) {
    route = {true, route.heads_first, 1, rows, route.lookahead};
  } else {
    route = {true, route.heads_first, rows, 1, route.lookahead};
  }
  return route;
}

// `heads` counts the first operand's heads, then the second's. Calls visit(index, its own heads).
template <class Visit>
void for_each_operand(const Rotation& call, Range heads, const Visit& visit) {
  for (int i = 0; i < call.operand_count; ++i) {
    const int64_t count = call.operands[i].in.shape[2];
    const Range own{std::max<int64_t>(heads.begin, 0), std::min(heads.end, count)};
    if (own.size() > 0) visit(i, own);
    heads = {heads.begin - count, heads.end - count};
  }
}

class Worker {
 public:
  explicit Worker(const Rotation& call)
      : call_(call),
        pairs_(call.pairs),
        source_(source_for(call)),
        tile_(call.target, source_, pairs_.count, call.inverse) {}

  void run(const Share& share) {
    for (int i = 0; i < call_.operand_count; ++i) routes_[i] = route_of(call_, call_.operands[i], share);
    const bool batch_shares_phases = pairs_.positions.shared_by_batch() && !call_.slots_may_repeat && !call_.learned;
    const int64_t together = batch_shares_phases ? share.sequences.size() : 1;
    const int64_t step = share.tokens.size() == 1 ? 1 : tokens_at_once();
    for (int64_t first = share.sequences.begin; first < share.sequences.end; first += together) {
      for (int64_t t = share.tokens.begin; t < share.tokens.end; t += step) {
        for (int64_t b = first; b < first + together; ++b) {
          tokens_ = {b, t, std::min(step, share.tokens.end - t)};
          if (call_.ids) call_.ids->copy(b, t, tokens_.count, ids_);
          for_each_operand(call_, share.heads, [&](int i, Range heads) { walk(call_.operands[i], routes_[i], heads); });
        }
      }
    }
  }

 private:
  PhaseSource source_for(const Rotation& call) {
    PhaseSource source = call.pairs.source;
    if (call.learned) source.learned = &learned_.emplace(call.learned->rows(call.ids ? ids_ : nullptr));
    return source;
  }

  // Where rows take several passes, few enough that they stay in the first cache from one to the next.
  int64_t tokens_at_once() const {
    constexpr int64_t kBytes = 16384;
    const Operand& operand = call_.operands[0];
    const bool one_pass =
        pairs_.block_count == 1 && pairs_.count <= 128 && (pairs_.unrotated.size() == 0 || operand.in_place);
    const int64_t token_bytes =
        std::min(routes_[0].most_heads, operand.in.shape[2]) * operand.in.width() * size_of(operand.in.type);
    return one_pass ? tile_.capacity()
                    : std::clamp<int64_t>(kBytes / std::max<int64_t>(token_bytes, 1), 1, tile_.capacity());
  }

  // How many of `most` tokens come before the first one at position 0.
  [[gnu::noinline]] int64_t moving_tokens(int64_t first, int64_t most) const {
    for (int64_t i = 0; i < most; ++i) {
      bool moves = false;
      for (int64_t axis = 0; axis < pairs_.positions.axes(); ++axis)
        moves |= pairs_.positions.real(tokens_.sequence, first + i, axis) != 0;
      if (!moves) return i;
    }
    return most;
  }

  int64_t consecutive_slots(const Operand& operand, int64_t first, int64_t most) const {
    const Series::Reader slots = operand.slots.reader(tokens_.sequence, first);
    int64_t count = 1;
    while (count < most && slots.integer(count) == slots.integer(0) + count) ++count;
    return count;
  }

  void walk(const Operand& operand, const Route& route, Range heads) {
    const auto [b, first, count] = tokens_;
    for (int64_t i = 0, tokens = 0; i < count; i += tokens) {
      const int64_t t = first + i;
      const int64_t row = operand.slotted ? operand.slots.integer(b, t) : t;
      tokens = std::min(route.most_tokens, count - i);
      if (operand.slotted) tokens = row < 0 ? 1 : consecutive_slots(operand, t, tokens);
      if (call_.keeps_still_rows) tokens = moving_tokens(t, tokens);
      if (tokens == 0 && !operand.in_place) {
        convert_rows(call_.target, operand.in.rows(b, t, heads.begin), operand.out.rows(b, t, heads.begin),
                     heads.size(), operand.in.width());
      }
      for (int64_t h = heads.begin; tokens > 0 && row >= 0 && h < heads.end; h += route.most_heads) {
        finish(operand, route,
               {operand.in.rows(b, t, h), operand.out.rows(b, row, h), std::min(route.most_heads, heads.end - h),
                tokens, i});
      }
      tokens = std::max<int64_t>(tokens, 1);
    }
  }

  // A staged box's rows in one of its tensors.
  static Rows in_line(const Box& box, Rows rows, const Tensor& tensor) {
    if (box.heads == 1) rows.stride = tensor.stride[1];
    return rows;
  }

  void finish(const Operand& operand, const Route& route, const Box& box) {
    const bool adjacent = pairs_.pairing == Pairing::adjacent;
    const Range rest = pairs_.unrotated;
    if (route.staged) return finish_in_stages(operand, route, box);
    pairs_.for_each_piece<Tile::kWindow>([&](const Piece& piece) {
      const int64_t channel = adjacent ? piece.adjacent_channel : piece.half_channel;
      const Tile::Phasors phasors = phasors_of(box, piece, operand.scale);
      turn_rows(call_.target, {box.in.from(channel), box.out.from(channel), box.heads, box.tokens, operand.in.stride[1],
                               operand.out.stride[1], route.lookahead, piece.pairs, pairs_.pairing,
                               operand.planes ? operand.in_plane_distance : piece.partner,
                               operand.planes ? operand.out_plane_distance : piece.partner, phasors.cos, phasors.sin,
                               phasors.stride});
    });
    if (rest.size() > 0 && (!operand.in_place || operand.scale != 1)) pass_through(operand, box);
  }

  [[gnu::noinline]] void pass_through(const Operand& operand, const Box& box) const {
    const Range rest = pairs_.unrotated;
    const bool along_tokens = box.tokens > box.heads;
    Rows in = box.in.from(rest.begin);
    Rows out = box.out.from(rest.begin);
    if (along_tokens) in.stride = operand.in.stride[1], out.stride = operand.out.stride[1];
    for (int64_t i = 0; i < std::min(box.heads, box.tokens); ++i) {
      convert_rows(call_.target, in, out, std::max(box.heads, box.tokens), rest.size(), operand.scale);
      in.data += operand.in.stride[along_tokens ? 2 : 1];
      out.data += operand.out.stride[along_tokens ? 2 : 1];
    }
  }

  Tile::Phasors phasors_of(const Box& box, const Piece& piece, float scale) {
    const Tile::Phasors first = tile_.get(tokens_, piece.first_pair, static_cast<float>(pairs_.magnitude * scale));
    return {first.cos + box.token * first.stride, first.sin + box.token * first.stride, first.stride};
  }

  [[gnu::noinline]] void finish_in_stages(const Operand& operand, const Route& route, Box box) {
    box.in = in_line(box, box.in, operand.in);
    box.out = in_line(box, box.out, operand.out);
    const Rows& out = box.out;
    const float* factors = operand.norm ? measure(operand, route, box) : nullptr;
    pairs_.for_each_piece<Tile::kWindow>([&](const Piece& piece) {
      const int64_t channel = pairs_.pairing == Pairing::adjacent ? piece.adjacent_channel : piece.half_channel;
      turn(operand, route, box, piece, factors, factors ? 1 : operand.scale, out.from(channel), piece.partner);
    });
    const Range rest = pairs_.unrotated;
    if (rest.size() > 0 && (factors || !operand.in_place || operand.scale != 1))
      copy(operand, box, rest, factors, operand.scale, out.from(rest.begin));
  }

  // Channels of the input, normalized if there are factors and scaled if not.
  void copy(const Operand& operand, const Box& box, Range channels, const float* factors, float scale,
            const Rows& to) const {
    const Rows from = box.in.from(channels.begin);
    if (factors == nullptr) return convert_rows(call_.target, from, to, box.count(), channels.size(), scale);
    normalize_rows(call_.target, {from, to, box.count(), channels.size(), factors,
                                  operand.gain.rows(0, 0, 0).from(channels.begin), operand.norm->gain_offset});
  }

  void turn(const Operand& operand, const Route& route, const Box& box, const Piece& piece, const float* factors,
            float scale, const Rows& out, int64_t out_partner) {
    const bool half = pairs_.pairing == Pairing::half;
    const int64_t channel = half ? piece.half_channel : piece.adjacent_channel;
    const bool through_stage = factors != nullptr || pairs_.pairing == Pairing::deinterleave;
    const Rows in = through_stage ? Rows::of(stage_, whole_lines(2 * piece.pairs)) : box.in.from(channel);
    if (through_stage && half && piece.partner != piece.pairs) {
      copy(operand, box, {channel, channel + piece.pairs}, factors, 1, in);
      copy(operand, box, {channel + piece.partner, channel + piece.partner + piece.pairs}, factors, 1,
           in.from(piece.pairs));
    } else if (through_stage) {
      copy(operand, box, {channel, channel + 2 * piece.pairs}, factors, 1, in);
    }
    const Tile::Phasors phasors = phasors_of(box, piece, scale);
    turn_rows(call_.target,
              {in, out, box.heads, box.tokens, box.heads * in.stride, box.heads * out.stride,
               through_stage ? 0 : route.lookahead, piece.pairs, pairs_.pairing,
               through_stage ? piece.pairs : piece.partner, out_partner, phasors.cos, phasors.sin, phasors.stride});
  }

  // Each row's scale / sqrt(mean square + epsilon). The rotation is linear, so a norm after it is a factor before it.
  const float* measure(const Operand& operand, const Route& route, const Box& box) {
    std::fill_n(factors_, kMaxTileRows, 0.0F);
    Range unturned{0, operand.in.width()};
    if (operand.norm->order == NormOrder::after_rotation) {
      unturned = pairs_.unrotated;
      pairs_.for_each_piece<Tile::kWindow>([&](const Piece& piece) {
        const Rows turned = Rows::of(stage_ + kStageFloats / 2, whole_lines(2 * piece.pairs));
        turn(operand, route, box, piece, nullptr, 1, turned, piece.pairs);
        sum_rows(call_.target, {turned, box.count(), 2 * piece.pairs, Sum::squares, factors_});
      });
    }
    if (unturned.size() > 0)
      sum_rows(call_.target, {box.in.from(unturned.begin), box.count(), unturned.size(), Sum::squares, factors_});
    const auto width = static_cast<float>(operand.in.width());
    const float epsilon = operand.norm->epsilon;
    const float scale = operand.scale;
    for (int64_t r = 0; r < box.count(); ++r) factors_[r] = scale / std::sqrt(factors_[r] / width + epsilon);
    return factors_;
  }

  const Rotation& call_;
  const Pairs& pairs_;
  Route routes_[2];
  Tokens tokens_{};
  std::optional<LearnedRows> learned_;
  PhaseSource source_;
  int64_t ids_[kMaxTileRows];
  float factors_[kMaxTileRows];
  Tile tile_;
  alignas(64) float stage_[kStageFloats];
};

[[gnu::flatten, gnu::noinline]] void walk_share(const Rotation& call, const Share& share) { Worker(call).run(share); }

// Whether one kernel call takes all of a token's work: a decode step, where Worker's generality costs as much as the
// rotation.
bool is_one_plain_token(const Rotation& call, const Share& share) {
  const Pairs& pairs = call.pairs;
  bool plain = share.sequences.size() == 1 && share.tokens.size() == 1 && pairs.block_count == 1 &&
               pairs.count <= Tile::kWindow && pairs.pairing != Pairing::deinterleave && !call.keeps_still_rows &&
               !call.learned;
  for (int i = 0; i < call.operand_count; ++i) {
    const Operand& operand = call.operands[i];
    plain = plain && !operand.norm && !operand.slotted && !operand.planes && operand.scale == 1 &&
            (operand.in_place || pairs.unrotated.size() == 0);
  }
  return plain;
}

[[gnu::noinline]] void rotate_one_token(const Rotation& call, int64_t b, int64_t t, Range heads) {
  const Pairs& pairs = call.pairs;
  alignas(64) float cos[Tile::kWindow];
  alignas(64) float sin[Tile::kWindow];
  fill_phasors(call.target, {&pairs.source, b, t, 1, 0, pairs.count, PhasorLayout::planes, cos, sin, 0,
                             static_cast<float>(pairs.magnitude), call.inverse});
  for_each_operand(call, heads, [&](int i, Range own) {
    const Operand& x = call.operands[i];
    const int64_t channel = pairs.blocks->channel;
    turn_rows(call.target, {x.in.rows(b, t, own.begin).from(channel), x.out.rows(b, t, own.begin).from(channel),
                            own.size(), 1, 0, 0, 0, pairs.count, pairs.pairing, pairs.count, pairs.count, cos, sin, 0});
  });
}

void rotate_share(const Rotation& call, const Share& share) {
  is_one_plain_token(call, share) ? rotate_one_token(call, share.sequences.begin, share.tokens.begin, share.heads)
                                  : walk_share(call, share);
  if (call.operands[0].out.streaming || call.operands[call.operand_count - 1].out.streaming) fence_streaming_stores();
}

// A partial span is written in two passes, which must not share a cache line.
[[gnu::noinline]] void consider_streaming(const Pairs& pairs, Operand& operand) {
  Tensor& out = operand.out;
  const int64_t seams = (pairs.unrotated.begin | pairs.unrotated.end) * size_of(out.type) | out.stride[1] |
                        out.stride[2] | reinterpret_cast<intptr_t>(out.data);
  if (operand.slotted || operand.planes || pairs.block_count > 1 || (pairs.unrotated.size() > 0 && seams % 64 != 0))
    return;
  stream_if_large(out, pairs.count);
}

}  // namespace

[[gnu::flatten]] void run(Rotation& rotation, const Threads& threads) {
  const Tensor& first = rotation.operands[0].in;
  Work work{first.shape[0], first.shape[1], 0, 0, rotation.slots_may_repeat};
  for (int i = 0; i < rotation.operand_count; ++i) {
    Operand& operand = rotation.operands[i];
    const Tensor& in = operand.in;
    if (in.empty()) continue;
    if (!operand.in_place && worth_prefetching(operand.out)) consider_streaming(rotation.pairs, operand);
    work.heads += in.shape[2];
    work.cost += std::min(in.payload(), INT64_MAX / 2);
  }
  split<rotate_share>(threads, work, rotation);
}

}  // namespace posenc::detail
