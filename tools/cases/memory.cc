#include "cases/memory.h"

#include <algorithm>

#include "cases/pages.h"
#include "posenc/reference.h"

namespace posenc::cases {

MutableView Memory::allocate(DType type, const Dims& shape, const Dims& strides, Guard guard) {
  int64_t elements = element_count(View(nullptr, type, shape)) == 0 ? 0 : 1;
  for (int d = 0; elements != 0 && d < shape.rank; ++d) elements += (shape.values[d] - 1) * strides.values[d];
  const auto bytes = static_cast<size_t>(size_of(type, elements));
  const size_t page = page_bytes();
  const size_t usable = (bytes + page - 1) / page * page;
  char* first = mappings_.emplace_back(reserve_pages(usable + 2 * page)).get() + page;
  if (usable > 0) open_pages(first, usable);
  std::fill_n(first, usable, 0x55);
  buffers_.emplace_back(first, usable);
  return {guard == Guard::after ? first + usable - bytes : first, type, shape, strides};
}

MutableView Memory::allocate(DType type, const Dims& shape, Guard guard) {
  return allocate(type, shape, {View(nullptr, type, shape).strides, shape.rank}, guard);
}

MutableView Memory::scratch(int64_t bytes) {
  const MutableView view = allocate(DType::i8, {bytes});
  buffers_.pop_back();
  return view;
}

MutableView Memory::holding(DType type, const Dims& shape, const std::vector<double>& values) {
  const MutableView view = allocate(type, shape);
  reference::write(values, view);
  return view;
}

Memory::Snapshot Memory::snapshot() const {
  Snapshot copy;
  for (const std::span<char> buffer : buffers_) copy.emplace_back(buffer.begin(), buffer.end());
  return copy;
}

void Memory::restore(const Snapshot& snapshot) const {
  for (size_t i = 0; i < snapshot.size(); ++i) std::copy(snapshot[i].begin(), snapshot[i].end(), buffers_[i].begin());
}

int64_t element_count(const View& view) {
  int64_t count = 1;
  for (int d = 0; d < view.rank; ++d) count *= view.shape[d];
  return count;
}

}  // namespace posenc::cases
