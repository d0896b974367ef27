#include "reference/array.h"

#include <algorithm>
#include <limits>
#include <utility>

#include "reference/formats.h"

namespace posenc::reference {
namespace {

constexpr double kLargestF16 = 65504;
constexpr double kLeastNormalF32 = 0x1p-126;  // every bound allows for underflow below it

// Calls visit(pointer) for each element or block, in row-major order.
template <class Visit>
void for_each_element(const View& view, const Visit& visit) {
  int64_t count = view.rank > 0 ? 1 : 0;
  for (int d = 0; d < view.rank; ++d) count *= view.shape[d];
  if (count == 0) return;
  const int64_t width = view.shape[view.rank - 1];
  for (int64_t row = 0; row < count / width; ++row) {
    int64_t offset = 0;
    int64_t rest = row;
    for (int d = view.rank - 2; d >= 0; rest /= view.shape[d--]) offset += rest % view.shape[d] * view.strides[d];
    for (int64_t c = 0; c < width; c += block_size(view.type))
      visit(const_cast<char*>(static_cast<const char*>(view.data)) + size_of(view.type, offset + c));
  }
}

template <class Visit>
void as_native(DType type, void* element, const Visit& visit) {
  switch (type) {
    case DType::f32: return visit(*static_cast<float*>(element));
    case DType::f64: return visit(*static_cast<double*>(element));
    case DType::i8: return visit(*static_cast<int8_t*>(element));
    case DType::i32: return visit(*static_cast<int32_t*>(element));
    default: return visit(*static_cast<int64_t*>(element));
  }
}

// The error that rounding to a 16-bit type cannot explain, as a share of the bound.
double share_of_bound(double value, double bound, double got, DType type) {
  constexpr double kMiss = std::numeric_limits<double>::infinity();
  if (!std::isfinite(value) || !std::isfinite(bound)) return std::isfinite(value) || !std::isfinite(got) ? 0 : kMiss;
  double rounding = 0;
  if (size_of(type) == 2) {
    const Format format = format_of(type);
    const double farthest = std::copysign(std::abs(value) + bound, value);
    if (std::isinf(got) && got == format.decode(format.encode(farthest))) return 0;
    rounding = format.spacing(std::abs(farthest)) / 2;
  }
  return std::isfinite(got) ? (std::abs(got - value) - rounding) / (bound + kLeastNormalF32) : kMiss;
}

// The same for a quantized type. A block with a value that is not finite, or too large for its scale, may hold anything
// else that is not.
double share_of_bound_in_block(const Expected& expected, size_t index, double got, DType type) {
  double least_largest = 0;
  double most_largest = 0;
  for (size_t i = index / kBlockValues * kBlockValues, end = i + kBlockValues; i < end; ++i) {
    const double size = std::isnan(expected.values[i]) ? INFINITY : std::abs(expected.values[i]);
    least_largest = std::max(least_largest, size - expected.bounds[i]);
    most_largest = std::max(most_largest, size + (std::isfinite(size) ? expected.bounds[i] : 0));
  }
  const double value = expected.values[index];
  const double bound = expected.bounds[index];
  if (!std::isfinite(got)) return most_largest >= kLargestF16 * levels_of(type) ? 0 : INFINITY;
  if (!std::isfinite(value)) return INFINITY;
  if (!std::isfinite(most_largest)) return 0;
  const double rounding = quantizing_error(type, std::abs(value) + bound, least_largest, most_largest);
  return (std::abs(got - value) - rounding) / (bound + kLeastNormalF32);
}

}  // namespace

std::vector<double> read(const View& view) {
  std::vector<double> values;
  for_each_element(view, [&](void* element) {
    if (block_size(view.type) > 1) {
      values.resize(values.size() + kBlockValues);
      return read_block(view.type, static_cast<uint8_t*>(element), &values[values.size() - kBlockValues]);
    }
    if (size_of(view.type) == 2) return values.push_back(format_of(view.type).decode(*static_cast<uint16_t*>(element)));
    as_native(view.type, element, [&](auto value) { values.push_back(static_cast<double>(value)); });
  });
  return values;
}

void write(const std::vector<double>& values, const MutableView& view) {
  size_t next = 0;
  for_each_element(view, [&](void* element) {
    if (next + static_cast<size_t>(block_size(view.type)) > values.size()) return;
    if (block_size(view.type) > 1)
      return write_block(view.type, &values[std::exchange(next, next + kBlockValues)], static_cast<uint8_t*>(element));
    const double value = values[next++];
    if (size_of(view.type) == 2) {
      *static_cast<uint16_t*>(element) = format_of(view.type).encode(value);
    } else {
      as_native(view.type, element, [&]<class T>(T& to) { to = static_cast<T>(value); });
    }
  });
}

Array::Array(const View& view) : values(read(view)) {
  std::copy_n(view.shape, view.rank, shape + (kMaxRank - view.rank));
}

Deviation compare(const Expected& expected, const View& got) {
  const std::vector<double> values = read(got);
  if (values.size() != expected.values.size()) return {INFINITY, INFINITY, -1};
  Deviation worst;
  for (size_t i = 0; i < values.size(); ++i) {
    worst.error = std::max(worst.error, std::abs(values[i] - expected.values[i]));
    const double ratio = block_size(got.type) > 1
                             ? share_of_bound_in_block(expected, i, values[i], got.type)
                             : share_of_bound(expected.values[i], expected.bounds[i], values[i], got.type);
    if (ratio > worst.ratio) worst = {worst.error, ratio, static_cast<int64_t>(i)};
  }
  return worst;
}

}  // namespace posenc::reference
