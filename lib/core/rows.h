#pragma once

#include <cstdint>

#include "posenc/view.h"

namespace posenc::detail {

struct Range {
  int64_t begin;
  int64_t end;

  int64_t size() const { return end - begin; }
};

// Consecutive tokens of one sequence.
struct Tokens {
  int64_t sequence;
  int64_t first;
  int64_t count;

  bool operator==(const Tokens&) const = default;
};

// What a kernel reads or writes: rows of one type, evenly spaced or picked by an index.
struct Rows {
  char* data = nullptr;
  int64_t stride_bytes = 0;  // 0 repeats one row
  DType type = DType::f32;
  bool streaming = false;  // write around the caches
  const int64_t* index = nullptr;

  static Rows of(float* tile, int64_t stride_floats) {
    return {.data = reinterpret_cast<char*>(tile), .stride_bytes = stride_floats * int64_t{sizeof(float)}};
  }

  // One row, which stands for every r.
  static Rows one(void* row, DType row_type) { return {.data = static_cast<char*>(row), .type = row_type}; }

  bool given() const { return data != nullptr; }

  template <class T = char>
  T* row(int64_t r) const {
    return reinterpret_cast<T*>(data + (index ? index[r] : r) * stride_bytes);
  }

  // The rows from row r on.
  Rows starting_at(int64_t r) const {
    return {.data = index ? data : row(r),
            .stride_bytes = stride_bytes,
            .type = type,
            .streaming = streaming,
            .index = index ? index + r : nullptr};
  }

  // The same rows, beginning at a later channel, which starts a block. Absent rows stay absent.
  Rows from(int64_t channel) const {
    return {.data = data ? data + size_of(type, channel) : nullptr,
            .stride_bytes = stride_bytes,
            .type = type,
            .streaming = streaming,
            .index = index};
  }
};

}  // namespace posenc::detail
