// The reference for rotary tables, rotate(), store() and shift().

#include <algorithm>

#include "reference/rotation.h"

namespace posenc::reference {
namespace {

double inverse_rms(const Row& row, float epsilon) {
  double squares = 0;
  for (const Bounded& x : row) squares += x.value * x.value;
  return 1 / std::sqrt(squares / static_cast<double>(row.size()) + epsilon);
}

Expected rotate_all(const Rotation& rotation, const View& in, const View& out, const RotateOptions& options) {
  const Array x(in);
  const Array slots(options.slots);
  const Array gain(options.norm ? options.norm->gain : View());
  const auto [batch, tokens, heads, width] = x.shape;
  Row all;
  for (const double value : read(options.slots.given() ? out : in)) all.push_back({value, 0});
  for (int64_t b = 0; b < batch; ++b) {
    for (int64_t t = 0; t < tokens; ++t) {
      const int64_t place = slots.given() ? slots.index(b, t) : b * tokens + t;
      const std::vector<Phasor> phasors = rotation.phasors(b, t);
      for (int64_t h = 0; place >= 0 && h < heads; ++h) {
        Row row = row_of(x, b, t, h);
        if (options.norm) {
          const bool after = options.norm->order == NormOrder::after_rotation;
          const double factor = inverse_rms(after ? rotation.apply(row, phasors) : row, options.norm->epsilon);
          for (int64_t c = 0; c < width; ++c)
            row[c].value *= factor * (gain.given() ? options.norm->gain_offset + gain(h, c) : 1);
        }
        row = rotation.apply(row, phasors, options.scale,
                             options.norm ? (static_cast<double>(width) / 2 + 24) * kUnit : 0);
        std::copy(row.begin(), row.end(), all.begin() + (place * heads + h) * width);
      }
    }
  }
  return expect(all);
}

}  // namespace

std::array<Expected, 2> fill_table(const Rotary& rotary, const Positions& positions, const View& cos) {
  const Rotation rotation(rotary, positions, 0);
  Row cosines;
  Row sines;
  for (int64_t b = 0; b < (cos.rank == 3 ? cos.shape[0] : 1); ++b) {
    for (int64_t t = 0; t < cos.shape[cos.rank - 2]; ++t) {
      for (const Phasor& p : rotation.phasors(b, t)) {
        cosines.push_back({rotation.magnitude * p.cos, bound_factor(rotation.magnitude) * p.bound});
        sines.push_back({rotation.magnitude * p.sin, cosines.back().bound});
      }
    }
  }
  return {expect(cosines), expect(sines)};
}

Expected rotate(detail::RotaryArgument encoding, const Positions& positions, const View& in, const View& out,
                const RotateOptions& options) {
  return rotate_all(Rotation(encoding, positions, in.shape[in.rank - 1], options.inverse), in, out, options);
}

Expected store(const View& in, const View& out, const StoreOptions& options) {
  return rotate_all(Rotation(), in, out, {.scale = options.scale, .norm = options.norm, .slots = options.slots});
}

Expected shift(const Rotary& rotary, const Positions& distances, const View& in) {
  Rotation rotation(rotary, distances, 0);
  rotation.magnitude = 1;
  if (rotation.spec.pairing == Pairing::deinterleave) rotation.spec.pairing = Pairing::half;
  Expected moved = rotate_all(rotation, in, in, {});
  const Array x(in);
  const Places places(distances);
  const int64_t per_token = x.shape[2] * x.shape[3];
  for (int64_t token = 0; token < x.shape[0] * x.shape[1]; ++token) {
    bool still = true;
    for (int64_t axis = 0; axis < places.axes(); ++axis)
      still &= places.at(token / x.shape[1], token % x.shape[1], axis) == 0;
    if (still) std::copy_n(x.values.begin() + token * per_token, per_token, moved.values.begin() + token * per_token);
  }
  return moved;
}

Expected shift(const Sinusoid& sinusoid, const Positions& distances, const View& in, const ShiftOptions& options) {
  const Places places(distances);
  const Array x(in);
  const Array learned(options.frequencies);
  const Array ids(options.ids);
  const auto [planes, batch, tokens, width] = x.shape;
  const std::vector<Wave> waves = waves_of(sinusoid.spec());

  // Where each pair's cosine and sine lie, from the start of the row.
  std::vector<std::array<int64_t, 2>> places_of(waves.size());
  const std::vector<Channel> channels = channels_of(sinusoid.spec());
  for (int64_t c = 0; c < std::ssize(waves) * 2; ++c) {
    if (options.combine == Combine::add) places_of[channels[c].pair][channels[c].function == Channel::sine ? 1 : 0] = c;
    if (options.combine == Combine::complex) places_of[c / 2][c % 2] = c;
    if (options.combine == Combine::complex_planes) places_of[c / 2][c % 2] = c / 2 + c % 2 * batch * tokens * width;
  }

  Row all;
  for (const double value : x.values) all.push_back({value, 0});
  for (int64_t row = 0; row < batch * tokens; ++row) {
    const int64_t b = row / tokens;
    const int64_t t = row % tokens;
    for (int64_t j = 0; j < std::ssize(waves); ++j) {
      const Wide frequency = learned.given() ? learned(ids.given() ? ids.index(b, t) : 0, j) : waves[j].frequency;
      Bounded& cos = all[row * width + places_of[j][0]];
      Bounded& sin = all[row * width + places_of[j][1]];
      const auto turned = turn(cos.value, sin.value,
                               phasor(places.at(b, t, waves[j].axis), frequency, places.real() || learned.given()), 1);
      cos = turned[0];
      sin = turned[1];
    }
  }
  return expect(all);
}

}  // namespace posenc::reference
