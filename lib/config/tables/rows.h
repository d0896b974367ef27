#pragma once

// What the tables share. A row's defaults and quirks are those of transformers 5.17, unless it names another source,
// and tests/parity holds it to that code.

#include "config/family.h"
#include "config/quirks/quirks.h"

namespace posenc::config {

// Which layers have the window, and its default size.
constexpr Window sliding(int64_t size = 0) { return {.in = Windowed::sliding_layers, .size = size}; }
constexpr Window every_layer(int64_t size = 0) { return {.in = Windowed::every_layer, .size = size}; }

// The layers that are not full have no attention.
constexpr LayerTypes hybrid(Flags (*full)(const Model&), std::string_view key = {}, int64_t period = 1) {
  return {.full = full, .period = period, .key = key, .other_names = kTypesWithoutAttention};
}

inline constexpr Names kUnusedRotation = "rope_parameters rope_theta";
inline constexpr std::string_view kTwoWayPrefix = "a prefix, or all of the input, is seen both ways";

}  // namespace posenc::config
