#pragma once

// Which keys of a tile a query sees.

#include <cmath>

#include "kernels/softmax.h"
#include "ops/attention/check.h"

namespace posenc::detail {

class TileVisibility {
 public:
  // The tile has at least one key of the sequence.
  TileVisibility(const Attention& call, int64_t sequence, int64_t tile)
      : call_(call),
        keys_{sequence, tile * kTileKeys, std::min(kTileKeys, call.length_of(sequence) - tile * kTileKeys)} {
    if (call.listed.data != nullptr)
      columns_ = call.listed.columns_of(sequence, {keys_.first, keys_.first + keys_.count});
    const Series& positions = call.phases.positions;
    lowest_ = place_of_key(0);
    highest_ = place_of_key(keys_.count - 1);
    if (call.by_cache_order || positions.values.empty() || (!call.causal && call.window == 0)) return;
    const auto scan = [&](const auto& place) {
      auto [low, high] = std::pair(place(0), place(0));
      for (int64_t k = 1; k < keys_.count; ++k) low = std::min(low, place(k)), high = std::max(high, place(k));
      lowest_ = static_cast<double>(low), highest_ = static_cast<double>(high);
    };
    positions.is_real()
        ? scan([&](int64_t k) { return place_of_key(k); })
        : scan([reader = positions.reader(sequence, keys_.first)](int64_t k) { return reader.integer(k); });
  }

  Tokens keys() const { return keys_; }

  // As far as the length, causality and the window go.
  KeySet by_position(int64_t query) const {
    const double own = call_.by_cache_order
                           ? static_cast<double>(call_.length_of(keys_.sequence) - call_.queries.shape[1] + query)
                           : call_.transform.positions.real(keys_.sequence, query);
    const double window = call_.window == 0 ? INFINITY : static_cast<double>(call_.window);
    const auto too_early = [&](double key) { return own - key >= window; };
    const auto too_late = [&](double key) { return call_.causal ? key > own : key - own >= window; };
    if (too_early(highest_) || too_late(lowest_)) return 0;
    if (!too_early(lowest_) && !too_late(highest_)) return first_keys(keys_.count);
    KeySet visible = 0;
    for (int64_t k = 0; k < keys_.count; ++k) {
      const double key = place_of_key(k);
      visible |= KeySet{!too_early(key) && !too_late(key)} << k;
    }
    return visible;
  }

  // It lasts until the next call.
  Rows mask_row(int64_t query, int64_t head) const {
    const Rows row = call_.mask.rows(keys_.sequence, query, head).from(columns_.begin);
    if (columns_.size() == keys_.count) return row;
    std::fill_n(spread_mask_, kTileKeys, kHiddenKey);
    const std::span<const uint32_t> list = call_.listed.of(keys_.sequence);
    for (int64_t c = 0; c < columns_.size(); ++c)
      spread_mask_[list[columns_.begin + c] - keys_.first] = row.row<const f16>(0)[c];
    return Rows::one(spread_mask_, DType::f16);
  }

  // With the mask too. `nonzero` is only of keys that are visible.
  MaskedKeys of(int64_t query, int64_t head) const {
    const KeySet in_reach = columns_.size() == 0 ? 0 : by_position(query);
    if (in_reach == 0 || call_.mask.empty()) return {.visible = in_reach, .nonzero = 0};
    const MaskedKeys masked = read_mask(call_.target, {.mask = mask_row(query, head), .keys = keys_.count});
    return {.visible = in_reach & masked.visible, .nonzero = in_reach & masked.visible & masked.nonzero};
  }

  bool mask_differs_by_head() const { return call_.mask.stride_bytes[2] != 0; }

  bool hides_all() const {
    for (int64_t query = 0; query < call_.queries.shape[1]; ++query) {
      if ((mask_differs_by_head() ? by_position(query) : of(query, 0).visible) != 0) return false;
    }
    return true;
  }

 private:
  // What causality and the window compare: its position, or its row of the cache.
  double place_of_key(int64_t k) const {
    if (call_.by_cache_order) return static_cast<double>(keys_.first + k);
    return call_.phases.positions.real(keys_.sequence, keys_.first + k);
  }

  const Attention& call_;
  Tokens keys_;
  Range columns_{keys_.first, keys_.first + keys_.count};  // of the mask
  mutable f16 spread_mask_[kTileKeys];                     // with a value for each key, where a list leaves some out
  double lowest_;                                          // of the keys' places
  double highest_;
};

// From the first tile that some query sees to the last.
inline Range live_tiles(const Attention& call, int64_t sequence) {
  const Range keys = call.listed.data != nullptr ? call.listed.reach(sequence) : Range{0, call.length_of(sequence)};
  Range live{keys.begin / kTileKeys, tiles_of(keys.end)};
  while (live.size() > 0 && TileVisibility(call, sequence, live.end - 1).hides_all()) --live.end;
  while (live.size() > 0 && TileVisibility(call, sequence, live.begin).hides_all()) ++live.begin;
  return live;
}

}  // namespace posenc::detail
