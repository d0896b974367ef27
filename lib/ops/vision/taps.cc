#include "ops/vision/taps.h"

#include <algorithm>
#include <cstdlib>

#include "core/rounding.h"

namespace posenc::detail {
namespace {

int64_t floor_divide(int64_t a, int64_t b) { return a / b - (a % b < 0 ? 1 : 0); }

}  // namespace

AxisFilter::AxisFilter(const ResizeSpec& spec, int64_t from, int64_t to)
    : filter_(spec.filter),
      antialias_(spec.antialias),
      inputs_(from),
      input_step_(2 * (spec.align_corners ? std::max<int64_t>(to - 1, 1) : to)),
      output_step_(2 * (!spec.align_corners ? from
                        : to > 1            ? from - 1
                                            : 0)),
      // With antialiasing PyTorch keeps the half steps, and align_corners changes only the scale.
      first_output_(spec.align_corners && !spec.antialias ? 0 : (output_step_ - input_step_) / 2),
      stretch_(spec.antialias ? std::max(input_step_, output_step_) : input_step_),
      radius_(spec.filter == Filter::bicubic ? 2 * stretch_ : stretch_),
      span_(std::min(from, ceil_div(2 * radius_, input_step_))) {}

// The triangle, or Keys' cubic in factors. `distance` is below the radius.
double AxisFilter::weight_at(int64_t distance) const {
  const double d = static_cast<double>(distance) / static_cast<double>(stretch_);
  if (filter_ == Filter::bilinear) return 1 - d;
  const double a = antialias_ ? -0.5 : -0.75;  // PyTorch's; with antialiasing it follows Pillow
  return (d - 1) * (d < 1 ? ((a + 2) * d - 1) * d - 1 : a * (d - 2) * (d - 2));
}

void AxisFilter::fill_taps(int64_t output, int32_t* inputs, float* weights) const {
  const int64_t center = first_output_ + output * output_step_;
  int64_t first = floor_divide(center - radius_, input_step_) + 1;
  int64_t last = floor_divide(center + radius_ - 1, input_step_);
  const auto weight_of = [&](int64_t input) { return weight_at(std::abs(input * input_step_ - center)); };

  // A tap beyond the edge reads the edge. With antialiasing it is dropped, and the rest are scaled to a sum of 1.
  double scale = 1;
  if (antialias_) {
    first = std::max<int64_t>(first, 0);
    last = std::min(last, inputs_ - 1);
    double total = 0;
    for (int64_t input = first; input <= last; ++input) total += weight_of(input);
    scale = 1 / total;
  }
  int64_t count = 0;
  double weight = 0;
  for (int64_t input = first; input <= last; ++input) {
    weight += weight_of(input);
    const bool next_is_the_same = input < last && (input < 0 || input >= inputs_ - 1);
    if (next_is_the_same || weight == 0) continue;
    inputs[count] = static_cast<int32_t>(std::clamp<int64_t>(input, 0, inputs_ - 1));
    weights[count++] = static_cast<float>(weight * scale);
    weight = 0;
  }
  for (; count < span_; ++count) {
    inputs[count] = inputs[0];
    weights[count] = 0;
  }
}

}  // namespace posenc::detail
