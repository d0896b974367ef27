#include "ops/vision/patches.h"

#include "posenc/positions.h"

namespace posenc::detail {
namespace {

bool check_side(Status& status, const char* grid, const char* side, int64_t size, int64_t merge) {
  if (size < 1 || size > kMaxSide) {
    return refuse(status, StatusCode::invalid_argument, "%s.%s is %" PRId64 "; it must be in [1, 2^24]", grid, side,
                  size);
  }
  return size % merge == 0 ||
         refuse(status, StatusCode::invalid_argument,
                "%s.%s is %" PRId64 "; it must be a multiple of spec.merge, %" PRId64, grid, side, size, merge);
}

}  // namespace

bool check_merge(Status& status, int64_t merge) {
  return require(status, merge >= 1 && merge <= kMaxSide, "spec.merge", merge, "in [1, 2^24]");
}

bool check_grid(Status& status, const char* name, const PatchGrid& grid, int64_t merge) {
  return check_side(status, name, "frames", grid.frames, 1) && check_side(status, name, "rows", grid.rows, merge) &&
         check_side(status, name, "columns", grid.columns, merge) &&
         (grid.rows * grid.columns <= kMaxPosition / grid.frames ||
          refuse(status, StatusCode::unsupported, "%s has 2^31 patches or more", name));
}

bool check_count(Status& status, const char* name, int64_t count) {
  return require(status, count >= 0 && count <= kMaxPosition, name, count, "in [0, 2^31)");
}

}  // namespace posenc::detail
