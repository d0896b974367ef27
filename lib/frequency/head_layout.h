#pragma once

// Which channels of a row or a head form which pairs.

#include <algorithm>
#include <vector>

#include "core/rows.h"
#include "posenc/rotary.h"

namespace posenc::detail {

// A run of channels and the pairs that fill it. In a sinusoid an odd width ends in half a pair.
struct Block {
  int64_t channel;
  int64_t width;
  int64_t first_pair;

  int64_t pairs() const { return width >> 1; }
  int64_t end() const { return channel + width; }
};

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
            .pairs = span >> 1,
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

}  // namespace posenc::detail
