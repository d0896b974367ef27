#pragma once

#include <cstdint>

#include "posenc/sinusoid.h"
#include "posenc/threads.h"

namespace posenc {

struct LocateOptions {
  int64_t limit = 0;            // positions lie in [0, limit); 0: the most that the encoding can tell apart
  MutableView confidence = {};  // float, shaped as found: each row's cosine similarity with its position's encoding
  Threads threads = {};
};

// Recovers the position of each noisy encoding, or -1 for a row that is not finite, has a length of 2^119 or more,
// or is all zeros in a sinusoid with no zero_position.
// rows: [n, dim] or [batch, n, dim]. found: [n] or [batch, n], int32 or int64.
POSENC_API Status locate(const Sinusoid& sinusoid, const View& rows, const MutableView& found,
                         const LocateOptions& options = {}) noexcept;

struct ReorderReport {
  int64_t duplicates = 0;  // rows whose position an earlier row has
  int64_t gaps = 0;        // positions that no row has, between the smallest and the largest
  int64_t unplaced = 0;    // rows with a negative position; they go last
};

// Sorts rows of any type by position, stably. positions: [n]. in, out: [n, width]. workspace: int64 [n] or longer;
// on return it holds the row of `in` that each row of `out` came from.
POSENC_API Status reorder(const View& positions, const View& in, const MutableView& out, const MutableView& workspace,
                          ReorderReport* report = nullptr) noexcept;

}  // namespace posenc
