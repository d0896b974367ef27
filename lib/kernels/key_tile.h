#pragma once

// Attention takes its keys a tile at a time, for a panel of queries.

#include <bit>

#include "kernels/kernel.h"

namespace posenc::detail {

// A tile is one term of the sums, so its size decides their bits. One of 64 is no faster, and needs more stack.
inline constexpr int64_t kTileKeys = 32;
inline constexpr int64_t kPanelRows = 32;  // at most; each is one head of one query

using KeySet = uint64_t;  // a bit for each key of a tile
constexpr KeySet first_keys(int64_t count) { return (KeySet{1} << count) - 1; }

// The first run of consecutive keys in a set that has some.
constexpr Range first_run(KeySet keys) {
  const int first = std::countr_zero(keys);
  return {first, first + std::countr_one(keys >> first)};
}

// After how many keys a set that has some repeats itself, as where sequences take turns in one cache: 1 for a single
// run, and 0 if it does not. Where it does, the keys that come later can be prefetched.
constexpr int64_t period_of(KeySet keys) {
  const Range run = first_run(keys);
  const KeySet rest = keys & ~first_keys(run.end);
  if (rest == 0) return 1;
  const int64_t period = std::countr_zero(rest) - run.begin;
  return ((keys >> period ^ keys) & first_keys(kTileKeys - period)) == 0 ? period : 0;
}

using TileRow = float[kTileKeys];  // a row's scores, which become its weights

}  // namespace posenc::detail
