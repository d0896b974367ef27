// Walks a rotation: which rows meet which phasors, through which stages.

#include "ops/rotation.h"

#include <cmath>

namespace posenc::detail {
namespace {

constexpr int64_t kStageFloats = 1024;
using Tile = PhasorTile<kTileFloats>;
static_assert(2 * Tile::kWindow <= kStageFloats && kMaxDeinterleavedSpan <= 2 * Tile::kWindow);

// Rows that one kernel call takes: the heads of a token, or the tokens of a head.
struct Run {
  Rows in;
  Rows out;
  int64_t count;
  int64_t token;  // the first row's, within the tile
  bool along_tokens;
};

bool is_streamed(const Operand& operand) {
  return !operand.in_place && !operand.slotted && !operand.planes && operand.in.width() <= kTileFloats && worth_streaming(operand.out);
}

class Worker {
 public:
  explicit Worker(const Rotation& call)
      : call_(call), pairs_(call.pairs), source_(source_for(call)),
        tile_(call.target, source_, pairs_.count, pairs_.pairing == Pairing::adjacent, call.inverse), outlet_(call.target) {}

  void run(const Share& share) {
    const bool batch_shares_phases = pairs_.positions.shared_by_batch() && !call_.slots_may_repeat && !call_.learned;
    const int64_t together = batch_shares_phases ? share.sequences.size() : 1;
    const int64_t step = share.tokens.size() > 1 && (together > 1 || any_along_tokens()) ? tile_.capacity() : 1;
    for (int64_t first = share.sequences.begin; first < share.sequences.end; first += together) {
      for (int64_t t = share.tokens.begin; t < share.tokens.end; t += step) {
        for (int64_t b = first; b < first + together; ++b) {
          tokens_ = {b, t, std::min(step, share.tokens.end - t)};
          if (call_.ids) call_.ids->copy(b, t, tokens_.count, ids_);
          Range heads = share.heads;  // counts the first operand's heads, then the second's
          for (int i = 0; i < call_.operand_count; ++i) {
            const Operand& operand = call_.operands[i];
            const int64_t count = operand.in.shape[2];
            walk(operand, {std::max<int64_t>(heads.begin, 0), std::min(heads.end, count)});
            heads = {heads.begin - count, heads.end - count};
          }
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

  // Few heads make too short a run, and a heads-first tensor is best read in its own order.
  bool prefers_tokens(const Operand& operand) const {
    return !operand.slotted && !call_.keeps_still_rows && (operand.in.shape[2] < 4 || operand.out.stride[1] < operand.out.stride[2]);
  }
  bool any_along_tokens() const { return prefers_tokens(call_.operands[0]) || prefers_tokens(call_.operands[call_.operand_count - 1]); }

  bool is_staged(const Operand& operand) const { return operand.norm != nullptr || pairs_.pairing == Pairing::deinterleave; }

  bool is_still(int64_t token) const {
    for (int64_t axis = 0; axis < pairs_.positions.axes(); ++axis) {
      if (pairs_.positions.real(tokens_.sequence, token, axis) != 0) return false;
    }
    return true;
  }

  void walk(const Operand& operand, Range heads) {
    if (heads.size() <= 0) return;
    const int64_t b = tokens_.sequence;
    const int64_t width = operand.in.width();
    const bool streamed = is_streamed(operand);
    const int64_t most = streamed ? rows_per_tile(width, kStageFloats / 2) : is_staged(operand) ? rows_per_tile(width, kStageFloats) : INT32_MAX;
    if (tokens_.count > 1 && prefers_tokens(operand)) {
      for (int64_t h = heads.begin; h < heads.end; ++h) {
        for (int64_t i = 0; i < tokens_.count; i += most) {
          const int64_t t = tokens_.first + i;
          finish(operand, {operand.in.rows(b, t, h, 1), operand.out.rows(b, t, h, 1), std::min(most, tokens_.count - i), i, true}, streamed);
        }
      }
      return;
    }
    for (int64_t i = 0; i < tokens_.count; ++i) {
      const int64_t t = tokens_.first + i;
      const int64_t row = operand.slotted ? operand.slots.integer(b, t) : t;
      if (row < 0) continue;
      if (call_.keeps_still_rows && is_still(t)) {
        if (!operand.in_place) convert_rows(call_.target, operand.in.rows(b, t, heads.begin), operand.out.rows(b, t, heads.begin), heads.size(), width);
        continue;
      }
      for (int64_t h = heads.begin; h < heads.end; h += most) {
        finish(operand, {operand.in.rows(b, t, h), operand.out.rows(b, row, h), std::min(most, heads.end - h), i, false}, streamed);
      }
    }
  }

  void finish(const Operand& operand, const Run& run, bool streamed) {
    const int64_t width = operand.in.width();
    const Rows out = streamed ? outlet_.buffer(run.out.type, width) : run.out;
    const float* factors = operand.norm ? measure(operand, run) : nullptr;
    const auto scale = static_cast<float>(pairs_.magnitude * (factors ? 1 : operand.scale));
    pairs_.for_each_piece<Tile::kWindow>([&](const Piece& piece) {
      const int64_t channel = pairs_.pairing == Pairing::adjacent ? piece.adjacent_channel : piece.half_channel;
      turn(operand, run, piece, factors, scale, out.from(channel), operand.planes ? operand.out_plane_distance : piece.partner);
    });
    const Range rest = pairs_.unrotated;
    if (rest.size() > 0 && (factors || !operand.in_place || operand.scale != 1)) {
      copy(operand, run, rest, factors, operand.scale, out.from(rest.begin));
    }
    if (streamed) outlet_.send(out, run.out, run.count, width);
  }

  // Channels of the input, normalized if there are factors and scaled if not.
  void copy(const Operand& operand, const Run& run, Range channels, const float* factors, float scale, const Rows& to) const {
    const Rows from = run.in.from(channels.begin);
    if (factors == nullptr) return convert_rows(call_.target, from, to, run.count, channels.size(), scale);
    normalize_rows(call_.target, {from, to, run.count, channels.size(), factors, operand.gain.rows(0, 0, 0).from(channels.begin),
                                  operand.norm->gain_offset});
  }

  void turn(const Operand& operand, const Run& run, const Piece& piece, const float* factors, float scale, const Rows& out,
            int64_t out_partner) {
    const bool half = pairs_.pairing == Pairing::half;
    const int64_t channel = half ? piece.half_channel : piece.adjacent_channel;
    Rows in = run.in.from(channel);
    int64_t in_partner = operand.planes ? operand.in_plane_distance : piece.partner;
    if (factors != nullptr || pairs_.pairing == Pairing::deinterleave) {
      in = Rows::of(stage_, whole_lines(2 * piece.pairs));
      const int64_t first_size = half && piece.partner != piece.pairs ? piece.pairs : 2 * piece.pairs;
      copy(operand, run, {channel, channel + first_size}, factors, 1, in);
      if (first_size == piece.pairs) copy(operand, run, {channel + in_partner, channel + in_partner + piece.pairs}, factors, 1, in.from(piece.pairs));
      in_partner = piece.pairs;
    }
    const Tile::Phasors phasors = tile_.get(tokens_, piece.first_pair, scale);
    const int64_t row = run.token * phasors.stride;
    turn_rows(call_.target, {in, out, run.count, piece.pairs, pairs_.pairing, in_partner, out_partner, phasors.cos + row,
                             phasors.sin + row, run.along_tokens ? phasors.stride : 0});
  }

  // Each row's scale / sqrt(mean square + epsilon). The rotation is linear, so a norm after it is a factor before it.
  [[gnu::noinline]] const float* measure(const Operand& operand, const Run& run) {
    std::fill_n(factors_, kMaxTileRows, 0.0F);
    Range unturned{0, operand.in.width()};
    if (operand.norm->order == NormOrder::after_rotation) {
      unturned = pairs_.unrotated;
      pairs_.for_each_piece<Tile::kWindow>([&](const Piece& piece) {
        const Rows turned = Rows::of(turned_, whole_lines(2 * piece.pairs));
        turn(operand, run, piece, nullptr, static_cast<float>(pairs_.magnitude), turned, piece.pairs);
        sum_rows(call_.target, {turned, run.count, 2 * piece.pairs, Sum::squares, factors_});
      });
    }
    if (unturned.size() > 0) sum_rows(call_.target, {run.in.from(unturned.begin), run.count, unturned.size(), Sum::squares, factors_});
    const auto width = static_cast<float>(operand.in.width());
    const float epsilon = operand.norm->epsilon;
    const float scale = operand.scale;
    for (int64_t r = 0; r < run.count; ++r) factors_[r] = scale / std::sqrt(factors_[r] / width + epsilon);
    return factors_;
  }

  const Rotation& call_;
  const Pairs& pairs_;
  Tokens tokens_{};
  std::optional<LearnedRows> learned_;
  PhaseSource source_;
  int64_t ids_[kMaxTileRows];
  float factors_[kMaxTileRows];
  Tile tile_;
  alignas(64) float stage_[kStageFloats];
  alignas(64) float turned_[kStageFloats];
  Outlet outlet_;
};

void rotate_share(const Rotation& call, const Share& share) { Worker(call).run(share); }

}  // namespace

void run(const Rotation& rotation, const Threads& threads) {
  const Tensor& first = rotation.operands[0].in;
  Work work{first.shape[0], first.shape[1], 0, 0, rotation.slots_may_repeat};
  for (int i = 0; i < rotation.operand_count; ++i) {
    const Tensor& in = rotation.operands[i].in;
    if (in.empty()) continue;
    work.heads += in.shape[2];
    work.cost += std::min(in.payload(), INT64_MAX / 2);
  }
  split<rotate_share>(threads, work, rotation);
}

}  // namespace posenc::detail
