#pragma once

// Grids of patches: their checks, and the order of their tokens.

#include "core/refuse.h"
#include "posenc/multimodal.h"

namespace posenc::detail {

inline constexpr int64_t kMaxSide = int64_t{1} << 24;  // f32 holds every index, and a product of two sides fits f64

bool check_merge(Status& status, int64_t merge);

// Passes a grid with at least one patch and fewer than 2^31, in whole blocks of merge x merge.
bool check_grid(Status& status, const char* name, const PatchGrid& grid, int64_t merge);

// Passes a count of tokens, or a position, in [0, 2^31).
bool check_count(Status& status, const char* name, int64_t count);

inline int64_t patch_count(const PatchGrid& grid) { return grid.frames * grid.rows * grid.columns; }

// Patch (frame, row, column) is token of_row(frame, row) + of_column(column).
struct PatchOrder {
  PatchGrid grid;
  int64_t merge;
  int64_t leading_tokens;

  int64_t of_row(int64_t frame, int64_t row) const {
    const int64_t in_block = row % merge;
    return leading_tokens + (frame * grid.rows + row - in_block) * grid.columns + in_block * merge;
  }
  int64_t of_column(int64_t column) const {
    const int64_t in_block = column % merge;
    return (column - in_block) * merge + in_block;
  }
};

}  // namespace posenc::detail
