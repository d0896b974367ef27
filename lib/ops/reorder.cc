#include <algorithm>
#include <cstring>

#include "core/overlap.h"
#include "core/series.h"
#include "posenc/locate.h"

namespace posenc {
namespace detail {
namespace {

// Writes to `order` the index of each row in sorted order. A key is (position, index), so any sort is stable.
ReorderReport sort_by_position(const Series& positions, int64_t count, int64_t* order) {
  constexpr int64_t kUnplaced = kMaxPosition + 1;  // for a negative position, which sorts last
  constexpr int kIndexBits = 31;                   // there are fewer than 2^31 rows
  for (int64_t i = 0; i < count; ++i) {
    const int64_t position = positions.integer(0, i);
    order[i] = (position < 0 ? kUnplaced : position) << kIndexBits | i;
  }
  std::sort(order, order + count);
  ReorderReport report;
  for (int64_t i = 0, previous = 0; i < count; ++i) {
    const int64_t position = order[i] >> kIndexBits;
    order[i] -= position << kIndexBits;
    if (position == kUnplaced) {
      ++report.unplaced;
    } else if (i > 0) {
      report.duplicates += position == previous ? 1 : 0;
      report.gaps += std::max<int64_t>(position - previous - 1, 0);
    }
    previous = position;
  }
  return report;
}

// Follows each cycle of the permutation. An entry is complemented while its row is known to be in place.
void permute_in_place(const Rows& rows, int64_t bytes, int64_t count, int64_t* order) {
  for (int64_t start = 0; start < count; ++start) {
    for (int64_t at = start; order[at] >= 0;) {
      const int64_t from = order[at];
      order[at] = ~from;
      if (from != start) std::swap_ranges(rows.row(at), rows.row(at) + bytes, rows.row(from));
      at = from;
    }
  }
  for (int64_t i = 0; i < count; ++i) order[i] = ~order[i];
}

}  // namespace
}  // namespace detail

Status reorder(const View& positions, const View& in, const MutableView& out, const MutableView& workspace,
               ReorderReport* report) noexcept {
  using namespace detail;
  constexpr Form kPayload{kUnquantized, 2, 2, "[rows, width]"};
  Status status;
  Tensor from;
  Tensor to;
  Tensor scratch;
  Series places;
  if (read(status, "in", in, kPayload, from) && read(status, "out", out, kPayload, to) &&
      has_size(status, to, 2, "rows", from.shape[2]) && has_width(status, to, from.width()) &&
      (to.type == from.type || refuse(status, StatusCode::invalid_argument, "in and out must have one type")) &&
      require(status, from.shape[2] <= kMaxPosition, "the number of rows", from.shape[2], "below 2^31") &&
      read_indices(status, "positions", positions, 1, from.shape[2], {INT64_MIN, kMaxPosition}, places) &&
      read(status, "workspace", workspace, {bit(DType::i64), 1, 1, "[rows]"}, scratch) &&
      (scratch.width() >= from.shape[2] || has_size(status, scratch, 3, "values", from.shape[2])) &&
      writable(status, to) && in_place_or_apart(status, to, from) && apart(status, to, places.values) &&
      apart_from_all(status, scratch, to, from, places.values)) {
    const int64_t count = from.shape[2];
    const int64_t bytes = from.width() * size_of(from.type);
    auto* order = reinterpret_cast<int64_t*>(scratch.data);
    const ReorderReport found = sort_by_position(places, count, order);
    if (report != nullptr) *report = found;
    if (to.empty()) return status;
    if (to.data == from.data) {
      permute_in_place(to.rows(0, 0, 0), bytes, count, order);
    } else {
      for (int64_t i = 0; i < count; ++i)
        std::memcpy(to.rows(0, 0, i).data, from.rows(0, 0, order[i]).data, static_cast<size_t>(bytes));
    }
  }
  return status;
}

}  // namespace posenc
