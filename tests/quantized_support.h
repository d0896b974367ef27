#pragma once

#include <cmath>

#include "support.h"

namespace posenc::test {

using Bytes = std::vector<uint8_t>;

// Of a view with no gaps.
inline Bytes bytes_in(const View& view) {
  const auto* first = static_cast<const uint8_t*>(view.data);
  return {first, first + size_of(view.type, cases::element_count(view))};
}

// Blocks of f32 values: of every size, with ties in the rounding and between extremes, and with zeros of either sign.
inline Values awkward_blocks() {
  Dice dice(1);
  Values values;
  for (int block = 0; block < 403; ++block) {
    const double size = std::exp2(static_cast<double>(dice.between(-30, 8)));
    const auto extreme = dice.pick<int64_t>({8, 127});
    const double sign = dice.pick({-1.0, 1.0});
    for (int i = 0; i < 32; ++i) {
      const auto tie = static_cast<float>(static_cast<double>(dice.between(-2 * extreme, 2 * extreme)) / 2);
      const double kinds[] = {dice.gaussian(),
                              i == block % 32 ? sign * static_cast<double>(extreme) : tie,
                              i == 31 ? static_cast<double>(extreme) : std::nextafter(tie, 0.0F),
                              static_cast<double>(dice.between(-2, 2)),
                              sign * dice.real(0, 1),
                              dice.pick({0.0, -0.0}),
                              dice.pick({-0.0, 1.0})};
      values.push_back(static_cast<float>(size * kinds[block % std::ssize(kinds)]));
    }
  }
  return values;
}

}  // namespace posenc::test
