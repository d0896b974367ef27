#pragma once

// A checked rotary encoding: which channels of a head turn, and where their phases come from.

#include <algorithm>

#include "core/overlap.h"
#include "frequency/encodings.h"
#include "kernels/phasors.h"

namespace posenc::detail {

// Consecutive pairs of one block.
struct Piece {
  int64_t first_pair;
  int64_t pairs;
  int64_t half_channel;      // of the first pair, under half pairing
  int64_t adjacent_channel;  // under adjacent pairing
  int64_t partner;           // channels from a first half to its second
};

// The most pairs whose phasors are made at once. A wider head passes through the cache a window at a time.
inline constexpr int64_t kWindowPairs = 512;

struct HeadLayout {
  Block first_block;
  const Block* blocks;  // the encoding's; null where the first is the only one
  int64_t block_count;
  int64_t pairs;
  Range unrotated;
  Pairing pairing;

  static HeadLayout of_span(int64_t channel, int64_t span, int64_t width, Pairing pairing) {
    return {.first_block = {.channel = channel, .width = span, .first_pair = 0},
            .blocks = nullptr,
            .block_count = 1,
            .pairs = span / 2,
            .unrotated = channel > 0 ? Range{0, channel} : Range{span, width},
            .pairing = pairing};
  }

  static HeadLayout of_blocks(const std::vector<Block>& blocks, int64_t width, Pairing pairing) {
    HeadLayout layout = of_span(blocks[0].channel, blocks.back().end() - blocks[0].channel, width, pairing);
    layout.first_block = blocks[0];
    layout.blocks = blocks.data();
    layout.block_count = std::ssize(blocks);
    return layout;
  }

  bool is_one_piece() const { return block_count == 1 && pairs <= kWindowPairs; }

  // No piece crosses a multiple of kMost pairs.
  template <int64_t kMost, class Visit>
  void for_each_piece(const Visit& visit) const {
    static_assert(kWindowPairs % kMost == 0);
    for (int64_t i = 0; i < block_count; ++i) {
      const Block& block = i == 0 ? first_block : blocks[i];
      for (int64_t done = 0, size = 0; done < block.pairs(); done += size) {
        const int64_t pair = block.first_pair + done;
        size = std::min(block.pairs() - done, kMost - pair % kMost);
        visit(Piece{.first_pair = pair,
                    .pairs = size,
                    .half_channel = block.channel + done,
                    .adjacent_channel = block.channel + 2 * done,
                    .partner = block.pairs()});
      }
    }
  }
};

// Like a Tensor, it has no initializers: read_encoding() sets all that it has.
struct Phases {
  Series positions;
  const Ladder* ladder;  // null for a borrowed table
  Tensor cos;
  Tensor sin;
  double magnitude;
  bool unit_length;  // of every phasor

  PhaseSource source() const {
    if (ladder != nullptr) return {.positions = &positions, .ladder = ladder};
    return {.positions = &positions, .cos = &cos, .sin = &sin};
  }

  bool apart_from(Status& status, const Tensor& out) const {
    return apart(status, out, positions.values) && (ladder != nullptr || apart_from_all(status, out, cos, sin));
  }
};

// In each, `heads` is the tensor that will turn.

bool read_cos_sin_table(Status& status, const CosSinTable& table, const Tensor& heads, HeadLayout& layout,
                        Phases& phases);

inline bool read_rotary(Status& status, const RotaryData& rotary, const Tensor& heads, HeadLayout& layout,
                        Phases& phases) {
  layout = HeadLayout::of_blocks(rotary.blocks, rotary.spec.head_dim, rotary.spec.pairing);
  phases.ladder = &rotary.ladder;
  phases.magnitude = rotary.magnitude;
  phases.unit_length = rotary.magnitude == 1;
  return has_width(status, heads, rotary.spec.head_dim);
}

inline bool read_encoding(Status& status, RotaryArgument encoding, const char* name, const Positions& positions,
                          const Tensor& heads, HeadLayout& layout, Phases& phases) {
  const auto read_with = [&](const PositionRule& rule) {
    return read_positions(status, name, positions, heads.shape[0], heads.shape[1], rule, phases.positions);
  };
  if (encoding.rotary != nullptr) {
    const RotaryData& rotary = encoding.rotary->data();
    return read_rotary(status, rotary, heads, layout, phases) && read_with(rotary.positions);
  }
  return read_cos_sin_table(status, *encoding.table, heads, layout, phases) &&
         read_with(PositionRule::borrowed(phases.cos.shape[2]));
}

}  // namespace posenc::detail
