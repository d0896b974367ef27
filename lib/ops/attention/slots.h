#pragma once

// Attention over some of the keys, kept in memory until it is added to that over the others.

#include "kernels/softmax.h"
#include "ops/attention/check.h"
#include "ops/common/tiles.h"

namespace posenc::detail {

// The softmax and the sums of a panel's rows.
struct Slot {
  float* peaks;
  float* totals;
  Rows sums;

  void save(const Softmax& softmax, int64_t rows) const {
    std::copy_n(softmax.peaks, rows, peaks);
    std::copy_n(softmax.totals, rows, totals);
  }
  void load(Softmax& softmax, int64_t rows) const {
    std::copy_n(peaks, rows, softmax.peaks);
    std::copy_n(totals, rows, softmax.totals);
  }
};

// An array of slots. Each has room for all the rows of one sequence of `out`: their peaks, their totals, and from the
// next cache line on, their sums.
class Slots {
 public:
  // With room to reach the start of a cache line.
  static int64_t bytes(const Tensor& out, int64_t count) {
    return kLineBytes + size_of(DType::f32, count * slot_floats(out));
  }

  Slots(const Tensor& out, char* memory) : out_(out), first_(line_from(memory)) {}

  Slots starting_at(int64_t index) const { return {out_, first_ + size_of(DType::f32, index * slot_floats(out_))}; }

  // The panel's part of a slot.
  Slot at(const Panel& panel, int64_t index) const {
    const int64_t rows = out_.shape[1] * out_.shape[2];
    const int64_t stride = whole_lines(out_.width());
    float* const slot = reinterpret_cast<float*>(first_) + index * slot_floats(out_);
    return {.peaks = slot + panel.rows.begin,
            .totals = slot + rows + panel.rows.begin,
            .sums = Rows::of(slot + whole_lines(2 * rows) + panel.rows.begin * stride, stride)};
  }

  static char* line_from(char* memory) { return memory + (0 - reinterpret_cast<uintptr_t>(memory)) % kLineBytes; }

 private:
  static int64_t slot_floats(const Tensor& out) {
    const int64_t rows = out.shape[1] * out.shape[2];
    return whole_lines(2 * rows) + rows * whole_lines(out.width());
  }

  const Tensor& out_;
  char* first_;
};

}  // namespace posenc::detail
