#pragma once

#include <vector>

#include "core/double_double.h"
#include "reference/array.h"

namespace posenc::reference {

using Wide = detail::DoubleDouble;

struct Phasor {
  double cos;
  double sin;
  double bound;  // of each
};

// A pair's frequency, and the axis that it follows.
struct Wave {
  Wide frequency;
  int64_t axis;
};

// Reads Positions of any kind.
class Places {
 public:
  explicit Places(const Positions& positions) : positions_(positions), values_(positions.values()) {}

  double at(int64_t sequence, int64_t token, int64_t axis = 0) const {
    if (values_.given()) return values_(0, axis, sequence, token);
    return static_cast<double>(positions_.first() + (positions_.kind() == Positions::Kind::starting_at ? token : 0)) +
           positions_.fraction();
  }
  int64_t axes() const { return positions_.kind() == Positions::Kind::axes ? positions_.values().shape[0] : 1; }
  bool real() const {
    if (!values_.given()) return positions_.first_is_real();
    return positions_.values().type == DType::f32 || positions_.values().type == DType::f64;
  }

 private:
  Positions positions_;
  Array values_;
};

// Of the angle position * frequency + phase. `in_f64`: the library forms this angle in double.
Phasor phasor(Wide position, Wide frequency, bool in_f64, double phase = 0);

std::vector<Wave> waves_of(const RotarySpec& spec);
double magnitude_of(const Scaling& scaling);

// What one channel of a sinusoid holds. A pair's two channels have the same number.
struct Channel {
  enum { sine, cosine, zero } function;
  Wave wave;
  int64_t pair;
};
std::vector<Channel> channels_of(const SinusoidSpec& spec);

// One wave for each whole pair, in order.
std::vector<Wave> waves_of(const SinusoidSpec& spec);

// A sinusoid's row. position(axis) gives the token's position, before the spec's offset.
template <class Position>
Row sinusoid_row(const SinusoidSpec& spec, const std::vector<Channel>& channels, bool real, const Position& position) {
  Row row(channels.size());
  if (spec.zero_position && position(0) == static_cast<double>(*spec.zero_position)) return row;
  for (size_t c = 0; c < row.size(); ++c) {
    const Channel& channel = channels[c];
    if (channel.function == Channel::zero) continue;
    const Phasor p =
        phasor(Wide(position(channel.wave.axis)) + static_cast<double>(spec.offset), channel.wave.frequency, real);
    row[c] = {channel.function == Channel::sine ? p.sin : p.cos, p.bound};
  }
  return row;
}

}  // namespace posenc::reference
