#pragma once

// A made Alibi or T5Bias, and how attend() and add_bias() hand it to the kernel.

#include <algorithm>
#include <vector>

#include "core/series.h"
#include "kernels/bias.h"
#include "posenc/bias.h"

namespace posenc::detail {

struct BiasData {
  std::variant<AlibiSpec, T5Spec> spec;
  int64_t heads = 0;
  BiasTable table;  // points into `floats`
  std::vector<float> floats;
  std::vector<float> by_bucket;  // a T5Spec's table
};

inline constexpr PositionRule kBiasPositions{.allowed = {-kMaxBiasPosition, kMaxBiasPosition}, .integers_only = true};

// Gives a job the positions of at most kMostKeys keys.
template <int64_t kMostKeys>
class BiasKeys {
 public:
  void set(const Series& positions, Tokens keys, BiasJob& job) {
    const Series::Reader reader = positions.reader(keys.sequence, keys.first);
    job.keys = keys.count;
    job.first_key_position = static_cast<int32_t>(reader.integer(0));
    job.key_positions = nullptr;
    if (positions.counts_up()) return;
    bool count_up = true;
    for (int64_t k = 0; k < keys.count; ++k) {
      positions_[k] = static_cast<int32_t>(reader.integer(k));
      count_up &= positions_[k] == job.first_key_position + k;
    }
    std::fill_n(positions_ + keys.count, kWidestVector, 0);
    if (!count_up) job.key_positions = positions_;
  }

 private:
  int32_t positions_[kMostKeys + kWidestVector];
};

double alibi_slope(const AlibiSpec& spec, int64_t head);

}  // namespace posenc::detail
