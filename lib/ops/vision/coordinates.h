#pragma once

// The output of prompt_positions() and patch_positions(): a row for each axis, and a column for each token.

#include "core/overlap.h"

namespace posenc::detail {

class Coordinates {
 public:
  bool check(Status& status, const MutableView& out, Types types, int64_t axes, int64_t tokens) {
    if (!read(status, "out", out, {types, 2, 3, "[axes, tokens] or [axes, 1, tokens]"}, tensor_)) return false;
    const int along = out.rank == 3 ? 1 : 2;
    if (!has_size(status, tensor_, along, "axes", axes) || !has_size(status, tensor_, 3 - along, "sequences", 1) ||
        !has_size(status, tensor_, 3, "tokens", tokens) || !writable(status, tensor_)) {
      return false;
    }
    axes_ = tensor_.rows(0, 0, 0, along);
    return true;
  }

  const Tensor& tensor() const { return tensor_; }

  // For an integer type, `value` is a whole number that fits it.
  void set(int64_t axis, int64_t token, double value) const {
    switch (axes_.type) {
      case DType::i32: axes_.row<int32_t>(axis)[token] = static_cast<int32_t>(value); break;
      case DType::i64: axes_.row<int64_t>(axis)[token] = static_cast<int64_t>(value); break;
      case DType::f32: axes_.row<float>(axis)[token] = static_cast<float>(value); break;
      default: axes_.row<double>(axis)[token] = value; break;
    }
  }

 private:
  Tensor tensor_{};
  Rows axes_;
};

}  // namespace posenc::detail
