#pragma once

// Counts of whole vectors, cache lines and tiles.

#include <cstdint>

namespace posenc::detail {

// a / b, rounded up. Both are positive.
constexpr int64_t ceil_div(int64_t a, int64_t b) { return (a - 1) / b + 1; }

// To a multiple of a power of two.
constexpr int64_t round_down(int64_t value, int64_t power_of_two) { return value & -power_of_two; }
constexpr int64_t round_up(int64_t value, int64_t power_of_two) { return (value + power_of_two - 1) & -power_of_two; }

}  // namespace posenc::detail
