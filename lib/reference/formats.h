#pragma once

// The 16-bit and the quantized formats, in scalar code.

#include <algorithm>
#include <cmath>
#include <cstring>

#include "posenc/view.h"

namespace posenc::reference {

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

inline Format format_of(DType type) { return type == DType::f16 ? Format{10, 15} : Format{7, 127}; }

// A block of q8_0 or q4_0 is an f16 scale and then its levels.
inline constexpr int kBlockValues = 32;

// How many steps of its scale a block's largest size is.
inline double levels_of(DType type) { return type == DType::q8_0 ? 127 : 8; }

inline void read_block(DType type, const uint8_t* block, double* values) {
  const double scale = format_of(DType::f16).decode(static_cast<uint16_t>(block[0] | block[1] << 8));
  const uint8_t* levels = block + 2;
  for (int i = 0; i < kBlockValues; ++i)
    values[i] =
        scale * (type == DType::q8_0 ? static_cast<int8_t>(levels[i]) : (levels[i % 16] >> (i / 16 * 4) & 15) - 8);
}

// In f32, which decides the ties.
inline void write_block(DType type, const double* values, uint8_t* block) {
  float extreme = 0;
  for (int i = 0; i < kBlockValues; ++i) {
    const auto value = static_cast<float>(values[i]);
    if (std::abs(value) > std::abs(extreme) || std::isnan(value)) extreme = value;
  }
  const float scale = type == DType::q8_0 ? std::abs(extreme) / 127 : extreme / -8;
  const float inverse = scale == 0 ? 0 : 1 / scale;
  const uint16_t bits = format_of(DType::f16).encode(scale);
  std::memset(block, 0, static_cast<size_t>(size_of(type)));
  std::memcpy(block, &bits, sizeof bits);
  uint8_t* levels = block + 2;
  for (int i = 0; i < kBlockValues; ++i) {
    const float steps = static_cast<float>(values[i]) * inverse;
    if (!std::isfinite(steps)) continue;
    if (type == DType::q8_0) {
      levels[i] = static_cast<uint8_t>(std::lround(steps));
    } else {
      levels[i % 16] |= static_cast<uint8_t>(std::min(static_cast<int>(steps + 8.5F), 15) << (i / 16 * 4));
    }
  }
}

// The most that quantizing moves a value of this size, in a block whose largest size is between those two: half a step,
// or a whole one where q4_0 lacks its last level, and the rounding of the scale to f16.
inline double quantizing_error(DType type, double size, double least_largest, double most_largest) {
  const double levels = levels_of(type);
  const double step = most_largest / levels;
  const bool may_clip = type == DType::q4_0 && size > least_largest * 7.49 / 8;  // 7.5 steps, less a margin
  return (may_clip ? 1 : 0.5) * step * (1 + 0x1p-13) + levels * format_of(DType::f16).spacing(step) / 2;
}

}  // namespace posenc::reference
