#pragma once

// Sums along rows, for norms and similarities.

#include <cfloat>
#include <cmath>

#include "kernels/kernel.h"

namespace posenc::detail {

enum class Sum { values, deviations, squares, products };

// sums[r] += the sum of x, (x - centers[r])^2, x^2 or x * y, in a fixed order. The first two take f32.
struct SumJob {
  Rows x;
  int64_t count;
  int64_t width;
  Sum sum;
  float* sums;
  const float* centers = nullptr;
  Rows y = {};  // f32
};
extern const Kernel<SumJob> sum_rows;

// A mean square in f32 is sound if it did not overflow, and is so far above 2^-126 that no square lost to underflow
// matters. For any other, the row is summed again in f64.
inline constexpr float kLeastSoundSquare = 0x1p-100F;
inline bool is_sound_square(float mean_square) { return mean_square >= kLeastSoundSquare && mean_square <= FLT_MAX; }

// The sums of (x - center) and of its square, over one row of any value type.
struct WideSumJob {
  Rows x;
  int64_t width;
  double center = 0;
};
struct WideSums {
  double values;
  double squares;
};
extern const Kernel<WideSumJob, WideSums> sum_in_f64;

// factors[token * heads + head] = scale / sqrt(mean(x^2) + epsilon): the part of RMSNorm that comes before a rotation.
struct RmsJob {
  Rows x;  // the first token's heads
  int64_t token_stride_bytes;
  int64_t tokens;
  int64_t heads;
  int64_t width;
  float epsilon;
  float scale;
  float* factors;  // room for kMaxRmsRows
};
inline constexpr int64_t kMaxRmsRows = 32;
extern const Kernel<RmsJob> rms_factors;

inline float rms_factor(double sum_of_squares, int64_t width, float epsilon, float scale) {
  return static_cast<float>(scale / std::sqrt(sum_of_squares / static_cast<double>(width) + epsilon));
}

}  // namespace posenc::detail
