#pragma once

// Attention takes its keys a tile at a time, for a panel of queries.

#include "kernels/kernel.h"

namespace posenc::detail {

// A tile is one term of the sums, so its size decides their bits. At 32, merging would cost 6% of the products.
inline constexpr int64_t kTileKeys = 64;
inline constexpr int64_t kPanelRows = 32;  // at most; each is one head of one query

using KeySet = uint64_t;  // a bit for each key of a tile
constexpr KeySet first_keys(int64_t count) { return count >= kTileKeys ? ~KeySet{0} : (KeySet{1} << count) - 1; }

using TileRow = float[kTileKeys];  // a row's scores, which become its weights

}  // namespace posenc::detail
