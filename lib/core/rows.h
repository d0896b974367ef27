#pragma once

#include <cstdint>

#include "posenc/view.h"

namespace posenc::detail {

// What a kernel reads or writes: rows of one type, evenly spaced or picked by an index.
struct Rows {
  char* data = nullptr;
  int64_t stride = 0;  // bytes; 0 repeats one row
  DType type = DType::f32;
  bool streaming = false;  // write around the caches
  const int64_t* index = nullptr;

  static Rows of(float* tile, int64_t floats_apart) {
    return {reinterpret_cast<char*>(tile), floats_apart * int64_t{sizeof(float)}, DType::f32};
  }

  template <class T = char>
  T* row(int64_t r) const {
    return reinterpret_cast<T*>(data + (index ? index[r] : r) * stride);
  }

  // The same rows, beginning at a later channel. Absent rows stay absent.
  Rows from(int64_t channel) const {
    return {data ? data + channel * size_of(type) : nullptr, stride, type, streaming, index};
  }
};

}  // namespace posenc::detail
