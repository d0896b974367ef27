#pragma once

// A decode step has one token in each sequence, so each would be a box of its own. As one sequence, they share boxes.

#include <utility>

#include "ops/input_layer/check.h"

namespace posenc::detail {

// Turns [batch, 1] into [1, batch], where that changes no result. Returns whether it did.
inline bool join_decode_step(InputLayer& call) {
  // Dropout's keys and fairseq's count of positions tell a sequence from a token.
  if (call.out.shape[1] <= 1 || call.out.shape[2] != 1 || call.dropout.p != 0 || call.padding) return false;
  const auto all_series = {&call.positions, &call.ids, &call.type_ids};
  for (const Series* series : all_series) {
    const Tensor& values = series->values;
    if (!values.empty() && values.stride_bytes[2] != size_of(values.type)) return false;  // a sequence's must adjoin
  }

  const auto transpose = [](Tensor& tensor, int batch) {
    std::swap(tensor.shape[batch], tensor.shape[batch + 1]);
    std::swap(tensor.stride_bytes[batch], tensor.stride_bytes[batch + 1]);
  };
  transpose(call.out, 1);
  if (!call.gathers()) transpose(call.x, 1);
  for (Series* series : all_series) {
    if (!series->values.empty()) transpose(series->values, 2);
    series->step = 0;
  }
  return true;
}

}  // namespace posenc::detail
