#pragma once

// An engine whose sequences share a cache may list each one's keys. The mask then has a column for each entry of the
// list, and not for each key.

#include <algorithm>
#include <span>

#include "core/rows.h"

namespace posenc::detail {

inline constexpr f16 kHiddenKey{0xFC00};  // -infinity, in such an engine's mask

struct ListedKeys {
  static constexpr uint32_t kPadding = UINT32_MAX;

  const uint32_t* data = nullptr;  // null: there is no list
  int64_t sequence_stride = 0;
  int64_t columns = 0;

  std::span<const uint32_t> of(int64_t sequence) const {
    return {data + sequence * sequence_stride, static_cast<size_t>(columns)};
  }

  // All that follows needs this: each list goes up, within the cache, and then has only padding.
  bool is_in_order(int64_t sequence, int64_t keys) const {
    const std::span<const uint32_t> list = of(sequence);
    int faults = 0;  // with no branch, so that the loop takes vectors
    for (size_t i = 1; i < list.size(); ++i) faults |= int{list[i] <= list[i - 1]} & int{list[i] != kPadding};
    return faults == 0 && reach(sequence).end <= keys;
  }

  // From a sequence's first key to past its last.
  Range reach(int64_t sequence) const {
    const std::span<const uint32_t> list = of(sequence);
    const auto end = std::ranges::lower_bound(list, kPadding);
    return end == list.begin() ? Range{0, 0} : Range{list[0], int64_t{end[-1]} + 1};
  }

  // The columns that stand for any of these keys.
  Range columns_of(int64_t sequence, Range keys) const {
    const std::span<const uint32_t> list = of(sequence);
    if (const int64_t first = keys.begin - list[0], last = first + keys.size() - 1;
        first >= 0 && last < columns && list[last] == keys.end - 1) {
      return {first, last + 1};  // there is no gap so far
    }
    return {std::ranges::lower_bound(list, keys.begin) - list.begin(),
            std::ranges::lower_bound(list, keys.end) - list.begin()};
  }
};

}  // namespace posenc::detail
