#pragma once

#include <cmath>
#include <cstdint>
#include <vector>

#include "posenc/reference.h"

namespace posenc::reference {

inline constexpr double kUnit = 0x1p-24;  // the relative error of one f32 rounding

// A view's values as doubles, padded in front to four dimensions. A dimension of size 1 is broadcast.
struct Array {
  explicit Array(const View& view);

  double operator()(int64_t i, int64_t j, int64_t k, int64_t l) const {
    const auto at = [&](int64_t index, int d) { return shape[d] == 1 ? 0 : index; };
    return values[((at(i, 0) * shape[1] + at(j, 1)) * shape[2] + at(k, 2)) * shape[3] + at(l, 3)];
  }
  double operator()(int64_t k, int64_t l) const { return (*this)(0, 0, k, l); }
  int64_t index(int64_t k, int64_t l) const { return static_cast<int64_t>((*this)(k, l)); }
  bool given() const { return !values.empty(); }

  int64_t shape[kMaxRank] = {1, 1, 1, 1};
  std::vector<double> values;
};

// A true value, and how far the library may be from it.
struct Bounded {
  double value = 0;
  double bound = 0;
};
using Row = std::vector<Bounded>;

inline Expected expect(const Row& all) {
  Expected expected;
  for (const Bounded& each : all) {
    expected.values.push_back(each.value);
    expected.bounds.push_back(each.bound);
  }
  return expected;
}

}  // namespace posenc::reference
