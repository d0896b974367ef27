#pragma once

// LayerNorm's statistics, over rows that may come a window at a time.

#include <cmath>

#include "kernels/sum.h"
#include "ops/common/tiles.h"

namespace posenc::detail {

struct RowStatistics {
  float means[kMaxTileRows];
  float factors[kMaxTileRows];  // 1 / sqrt(variance + epsilon)

  // for_each_window(visit) calls visit(rows, width) with each part of the f32 rows.
  template <class ForEachWindow>
  void find(Target target, int64_t count, int64_t width, float epsilon, const ForEachWindow& for_each_window) {
    const auto average = [&](Sum sum, float* out) {
      std::fill_n(out, count, 0.0F);
      for_each_window([&](const Rows& rows, int64_t size) {
        sum_rows(target, {.x = rows, .count = count, .width = size, .sum = sum, .sums = out, .centers = means});
      });
      for (int64_t r = 0; r < count; ++r) out[r] /= static_cast<float>(width);
    };
    average(Sum::values, means);
    average(Sum::deviations, factors);
    for (int64_t r = 0; r < count; ++r) {
      const float variance = factors[r] + epsilon;
      factors[r] = 1 / std::sqrt(variance);
      if (is_sound_square(variance)) continue;
      const auto sums_about = [&](double center) {
        WideSums total{};
        for_each_window([&](const Rows& rows, int64_t size) {
          const WideSums part = sum_in_f64(target, {.x = rows.starting_at(r), .width = size, .center = center});
          total = {total.values + part.values, total.squares + part.squares};
        });
        return total;
      };
      const double mean = sums_about(0).values / static_cast<double>(width);
      means[r] = static_cast<float>(mean);
      factors[r] = rms_factor(sums_about(mean).squares, width, epsilon, 1);
    }
  }
};

}  // namespace posenc::detail
