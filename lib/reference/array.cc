#include "reference/array.h"

#include <algorithm>
#include <limits>

namespace posenc::reference {
namespace {

// A 16-bit floating-point format.
struct Format {
  int fraction_bits;
  int bias;

  int infinity() const { return (2 * bias + 1) << fraction_bits; }
  int exponent_of(double size) const { return size == 0 ? 1 - bias : std::max(std::ilogb(size), 1 - bias); }
  double spacing(double size) const { return std::ldexp(1.0, exponent_of(size) - fraction_bits); }

  double decode(uint16_t bits) const {
    const int size = bits & 0x7FFF;
    const int exponent = std::max(size >> fraction_bits, 1);
    const double value = size > infinity() ? NAN
                         : size == infinity()
                             ? INFINITY
                             : std::ldexp(size - ((exponent - 1) << fraction_bits), exponent - bias - fraction_bits);
    return (bits & 0x8000) != 0 ? -value : value;
  }

  uint16_t encode(double value) const {
    const double size = std::abs(value);
    int bits = std::isnan(value) ? 0x7FFF : infinity();
    if (std::isfinite(value)) {
      const auto steps = static_cast<int>(std::nearbyint(size / spacing(size)));
      bits = std::min(((exponent_of(size) + bias - 1) << fraction_bits) + steps, infinity());
    }
    return static_cast<uint16_t>(bits | (std::signbit(value) ? 0x8000 : 0));
  }
};

Format format_of(DType type) { return type == DType::f16 ? Format{10, 15} : Format{7, 127}; }

// Calls visit(pointer) for each element, in row-major order.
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
    for (int64_t c = 0; c < width; ++c)
      visit(const_cast<char*>(static_cast<const char*>(view.data)) + (offset + c) * size_of(view.type));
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
  return std::isfinite(got) ? (std::abs(got - value) - rounding) / (bound + 0x1p-126) : kMiss;
}

}  // namespace

std::vector<double> read(const View& view) {
  std::vector<double> values;
  for_each_element(view, [&](void* element) {
    if (size_of(view.type) == 2) return values.push_back(format_of(view.type).decode(*static_cast<uint16_t*>(element)));
    as_native(view.type, element, [&](auto value) { values.push_back(static_cast<double>(value)); });
  });
  return values;
}

void write(const std::vector<double>& values, const MutableView& view) {
  size_t next = 0;
  for_each_element(view, [&](void* element) {
    if (next == values.size()) return;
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
    const double ratio = share_of_bound(expected.values[i], expected.bounds[i], values[i], got.type);
    if (ratio > worst.ratio) worst = {worst.error, ratio, static_cast<int64_t>(i)};
  }
  return worst;
}

}  // namespace posenc::reference
