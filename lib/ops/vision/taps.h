#pragma once

// One axis of a resize: which input indices each output index reads, and with what weights.

#include <cstdint>

#include "posenc/resize.h"

namespace posenc::detail {

class AxisFilter {
 public:
  AxisFilter(const ResizeSpec& spec, int64_t from, int64_t to);

  // Each output has this many taps, which lie among as many consecutive inputs.
  int64_t span() const { return span_; }

  // A tap of weight 0 repeats another's input, so that a NaN reaches only the outputs that depend on it.
  void fill_taps(int64_t output, int32_t* inputs, float* weights) const;

 private:
  double weight_at(int64_t distance) const;

  Filter filter_;
  bool antialias_;
  int64_t inputs_;
  // Lengths are whole numbers of a unit, so that a tap that falls on one of the filter's zeros does so exactly.
  int64_t input_step_;
  int64_t output_step_;
  int64_t first_output_;  // from input 0
  int64_t stretch_;       // what the filter takes for a distance of 1
  int64_t radius_;
  int64_t span_;
};

}  // namespace posenc::detail
