#pragma once

#include <algorithm>

#include "core/overlap.h"
#include "ops/sinusoid_rows.h"
#include "ops/tiles.h"

namespace posenc::detail {

// Consecutive pairs of one block.
struct Piece {
  int64_t first_pair;
  int64_t pairs;
  int64_t half_channel;      // of the first pair, under half pairing
  int64_t adjacent_channel;  // under adjacent pairing
  int64_t partner;           // channels from a first half to its second
};

// Which channels of a head turn, and where their phases come from. It points into itself, so it stays in place.
struct Pairs {
  Pairs() {}  // NOLINT(modernize-use-equals-default): "= default" would let callers zero it
  Pairs(const Pairs&) = delete;
  Pairs& operator=(const Pairs&) = delete;
  ~Pairs() = default;

  PhaseSource source{&positions};
  Series positions;
  Tensor cos;  // of a borrowed table
  Tensor sin;
  Block table_block;
  const Block* blocks;
  int64_t block_count;
  int64_t count;
  Range unrotated;
  Pairing pairing;
  double magnitude;

  void set_blocks(const Block* first, int64_t how_many, int64_t head_dim) {
    blocks = first;
    block_count = how_many;
    const Block& last = blocks[how_many - 1];
    count = last.first_pair + last.pairs();
    unrotated = first->channel > 0 ? Range{0, first->channel} : Range{last.end(), head_dim};
  }

  // No piece crosses a multiple of kMost pairs.
  template <int64_t kMost, class Visit>
  void for_each_piece(const Visit& visit) const {
    for (const Block* block = blocks; block != blocks + block_count; ++block) {
      for (int64_t done = 0, size = 0; done < block->pairs(); done += size) {
        const int64_t pair = block->first_pair + done;
        size = std::min(block->pairs() - done, kMost - (pair & (kMost - 1)));
        visit(Piece{pair, size, block->channel + done, block->channel + 2 * done, block->pairs()});
      }
    }
  }

  bool apart_from(Status& status, const Tensor& out) const {
    return apart(status, out, positions.values) && (source.cos == nullptr || apart_from_all(status, out, cos, sin));
  }
};

bool read_cos_sin_table(Status& status, const CosSinTable& table, const Tensor& heads, Pairs& pairs);

// `heads` is the tensor that will turn.
inline bool read_pairs(Status& status, RotaryArgument encoding, bool distances, const char* name,
                       const Positions& positions, const Tensor& heads, Pairs& pairs) {
  PositionRule rule;
  if (encoding.rotary != nullptr) {
    const RotaryData& rotary = encoding.rotary->data();
    if (!has_width(status, heads, rotary.spec.head_dim)) return false;
    pairs.source.ladder = &rotary.ladder;
    pairs.set_blocks(rotary.blocks.data(), std::ssize(rotary.blocks), heads.width());
    pairs.pairing = rotary.spec.pairing;
    pairs.magnitude = rotary.magnitude;
    rule = distances ? rotary.distances : rotary.positions;
  } else {
    if (!read_cos_sin_table(status, *encoding.table, heads, pairs)) return false;
    rule = PositionRule::borrowed(pairs.cos.shape[2]);
  }
  return read_positions(status, name, positions, heads.shape[0], heads.shape[1], rule, pairs.positions);
}

// The phasors of a few tokens, kept for as long as they are asked for. A very wide head passes through it a window
// at a time.
template <int64_t kFloats>
class PhasorTile {
 public:
  static constexpr int64_t kWindow = 512;  // pairs

  struct Phasors {
    const float* cos;
    const float* sin;
    int64_t stride;
  };

  PhasorTile(Target target, const PhaseSource& source, int64_t pairs, bool inverse)
      : target_(target),
        source_(source),
        pairs_(pairs),
        inverse_(inverse),
        plane_(whole_lines(std::min(pairs, kWindow))),
        constant_(source.positions->is_constant() && source.learned == nullptr),
        shared_(source.positions->shared_by_batch() && source.learned == nullptr) {}

  static constexpr int64_t kMostTokens = kFloats / 64;
  int64_t capacity() const { return rows_per_tile(2 * plane_, kFloats, kMostTokens); }

  // Those of the first token, beginning at `pair`.
  Phasors get(Tokens tokens, int64_t pair, float scale) {
    if (constant_) tokens = {0, 0, 1};
    if (shared_) tokens.sequence = 0;
    const int64_t window = pair & -kWindow;
    if (tokens.first != token_ || tokens.sequence != sequence_ || window != window_ || scale != scale_) {
      token_ = tokens.first;
      sequence_ = tokens.sequence;
      window_ = window;
      scale_ = scale;
      fill_phasors(target_, {&source_, sequence_, token_, tokens.count, window, std::min(kWindow, pairs_ - window),
                             PhasorLayout::planes, floats_, floats_ + plane_, 2 * plane_, scale, inverse_});
    }
    const float* cos = floats_ + (pair - window);
    return {cos, cos + plane_, constant_ ? 0 : 2 * plane_};
  }

 private:
  alignas(64) float floats_[kFloats];
  Target target_;
  const PhaseSource& source_;
  int64_t pairs_;
  bool inverse_;
  int64_t plane_;
  bool constant_;
  bool shared_;
  int64_t token_ = -1;
  int64_t sequence_ = 0;
  int64_t window_ = 0;
  float scale_ = 0;
};

}  // namespace posenc::detail
