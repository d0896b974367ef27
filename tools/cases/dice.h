#pragma once

#include <cmath>
#include <cstdint>
#include <initializer_list>
#include <random>
#include <vector>

namespace posenc::cases {

// Seeded draws that are the same with every standard library.
class Dice {
 public:
  explicit Dice(uint64_t seed) : engine_(seed) {}

  int64_t between(int64_t low, int64_t high) {
    return low + static_cast<int64_t>(engine_() % static_cast<uint64_t>(high - low + 1));
  }
  bool one_in(int64_t n) { return between(1, n) == 1; }
  double real(double low, double high) { return low + (high - low) * static_cast<double>(engine_() >> 11) * 0x1p-53; }

  double gaussian() {
    const double radius = std::sqrt(-2 * std::log1p(-real(0, 1)));
    return radius * std::cos(real(0, 6.283185307179586));
  }

  template <class T>
  T pick(std::initializer_list<T> choices) {
    return choices.begin()[between(0, std::ssize(choices) - 1)];
  }

  std::vector<double> reals(int64_t count, double low, double high) {
    std::vector<double> values(static_cast<size_t>(count));
    for (double& value : values) value = real(low, high);
    return values;
  }

  std::vector<double> integers(int64_t count, int64_t low, int64_t high) {
    std::vector<double> values(static_cast<size_t>(count));
    for (double& value : values) value = static_cast<double>(between(low, high));
    return values;
  }

 private:
  std::mt19937_64 engine_;
};

}  // namespace posenc::cases
