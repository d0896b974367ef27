#include "ops/vision/coordinates.h"
#include "ops/vision/patches.h"
#include "posenc/positions.h"

namespace posenc {
namespace detail {
namespace {

bool check_spec(Status& status, const PatchSpec& spec) {
  return require_enum(status, "spec.axes", spec.axes, PatchAxes::frame_row_column) && check_merge(status, spec.merge) &&
         require(status, spec.first >= -kMaxPosition && spec.first <= kMaxPosition - kMaxSide, "spec.first", spec.first,
                 "in (-2^31, 2^31 - 2^24)") &&
         require(status, spec.extent >= 0 && spec.extent <= kMaxPosition, "spec.extent", spec.extent, "in [0, 2^31)") &&
         require(status, spec.extent == 0 || spec.first == 0, "spec.first", spec.first, "0 beside an extent") &&
         check_count(status, "spec.leading_tokens", spec.leading_tokens) &&
         check_count(status, "spec.trailing_tokens", spec.trailing_tokens);
}

double coordinate(const PatchSpec& spec, int64_t index, int64_t count) {
  if (spec.extent == 0) return static_cast<double>(spec.first + index);
  return spec.extent * static_cast<double>(2 * index + 1 - count) / static_cast<double>(count);
}

void write_patches(const PatchSpec& spec, const PatchGrid& grid, const Coordinates& out) {
  const PatchOrder order{.grid = grid, .merge = spec.merge, .leading_tokens = spec.leading_tokens};
  const bool has_frames = spec.axes == PatchAxes::frame_row_column;
  const int64_t row_axis = spec.axes == PatchAxes::row_column ? 0 : 1;
  const int64_t column_axis = has_frames ? 2 : 1 - row_axis;
  for (int64_t frame = 0; frame < grid.frames; ++frame) {
    const double time = coordinate(spec, frame, grid.frames);
    for (int64_t row = 0; row < grid.rows; ++row) {
      const double height = coordinate(spec, row, grid.rows);
      const int64_t first = order.of_row(frame, row);
      for (int64_t column = 0; column < grid.columns; ++column) {
        const int64_t token = first + order.of_column(column);
        if (has_frames) out.set(0, token, time);
        out.set(row_axis, token, height);
        out.set(column_axis, token, coordinate(spec, column, grid.columns));
      }
    }
  }
}

}  // namespace
}  // namespace detail

Status patch_positions(const PatchSpec& spec, const PatchGrid& grid, const MutableView& out) noexcept {
  using namespace detail;
  Status status;
  if (!check_spec(status, spec) || !check_grid(status, "grid", grid, spec.merge)) return status;
  const int64_t axes = spec.axes == PatchAxes::frame_row_column ? 3 : 2;
  const int64_t patches_end = spec.leading_tokens + patch_count(grid);
  const int64_t tokens = patches_end + spec.trailing_tokens;
  Coordinates coordinates;
  if (!coordinates.check(status, out, spec.extent == 0 ? kNumbers : kNumbers & ~kIntegers, axes, tokens)) return status;
  for (const Range unturned : {Range{0, spec.leading_tokens}, Range{patches_end, tokens}}) {
    for (int64_t axis = 0; axis < axes; ++axis) {
      for (int64_t token = unturned.begin; token < unturned.end; ++token) coordinates.set(axis, token, 0);
    }
  }
  write_patches(spec, grid, coordinates);
  return status;
}

}  // namespace posenc
