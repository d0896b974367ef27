#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "posenc/view.h"

namespace posenc::cases {

// Buffers that each touch a guard page, so that a stray access faults.
class Memory {
 public:
  enum class Guard { before, after };
  using Snapshot = std::vector<std::vector<char>>;

  // Holds 0x55 in every byte, gaps between strides included.
  MutableView allocate(DType type, const Dims& shape, const Dims& strides, Guard guard = Guard::after);
  MutableView allocate(DType type, const Dims& shape, Guard guard = Guard::after);
  // Bytes whose content does not matter, so no snapshot has them.
  MutableView scratch(int64_t bytes);
  MutableView holding(DType type, const Dims& shape, const std::vector<double>& values);

  Snapshot snapshot() const;
  void restore(const Snapshot& snapshot) const;
  const std::vector<std::span<char>>& buffers() const { return buffers_; }

 private:
  std::vector<std::span<char>> buffers_;
  std::vector<std::shared_ptr<char>> mappings_;
};

int64_t element_count(const View& view);

// The same memory, with `count` entries of one dimension from `first` on.
template <class AnyView>
AnyView slice(AnyView view, int dimension, int64_t first, int64_t count) {
  view.data = static_cast<const char*>(view.data) + size_of(view.type, first * view.strides[dimension]);
  view.shape[dimension] = count;
  return view;
}

}  // namespace posenc::cases
