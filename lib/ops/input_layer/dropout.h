#pragma once

// Dropout's keys: one for each (seed, sequence, token).

#include "kernels/dropout.h"
#include "ops/common/tiles.h"
#include "posenc/encode.h"

namespace posenc::detail {

// SplitMix64's finalizer.
inline uint64_t scramble(uint64_t z) {
  z = (z ^ (z >> 30)) * 0xBF58476D1CE4E5B9U;
  z = (z ^ (z >> 27)) * 0x94D049BB133111EBU;
  return z ^ (z >> 31);
}

// Output number counter + offset of the SplitMix64 generator whose seed is `key`.
inline uint64_t next_key(uint64_t key, int64_t counter, int64_t offset) {
  return scramble(key + (static_cast<uint64_t>(counter) + static_cast<uint64_t>(offset) + 1) * 0x9E3779B97F4A7C15U);
}

inline void drop(Target target, const Dropout& dropout, Tokens tokens, Range channels, const Rows& from,
                 const Rows& to) {
  uint64_t keys[kMaxTileRows];
  const uint64_t of_sequence = next_key(scramble(dropout.seed), tokens.sequence, dropout.sequence_offset);
  for (int64_t r = 0; r < tokens.count; ++r) keys[r] = next_key(of_sequence, tokens.first + r, dropout.token_offset);
  drop_rows(target,
            {.x = from,
             .out = to,
             .count = tokens.count,
             .width = channels.size(),
             .keys = keys,
             .first_channel = static_cast<uint32_t>(channels.begin) + static_cast<uint32_t>(dropout.channel_offset),
             .threshold = static_cast<int32_t>(dropout.p * 0x1p30F),  // the hash has 30 bits
             .scale = dropout.p == 1 ? 0 : static_cast<float>(1 / (1 - double{dropout.p}))});
}

}  // namespace posenc::detail
