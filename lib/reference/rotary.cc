// The reference for rotary tables, rotate(), store(), shift() and scores().

#include <algorithm>

#include "reference/angles.h"

namespace posenc::reference {
namespace {

// A scale other than 1 costs roundings of its own.
double bound_factor(double scale) { return scale == 1 ? 1 : 2 * std::abs(scale); }

std::array<Bounded, 2> turn(double a, double b, const Phasor& p, double scale) {
  const double bound = (p.bound + 0x1p-23 * std::max({1.0, std::abs(p.cos), std::abs(p.sin)})) *
                       (std::abs(a) + std::abs(b)) * bound_factor(scale);
  return {{{scale * (a * p.cos - b * p.sin), bound}, {scale * (a * p.sin + b * p.cos), bound}}};
}

Row row_of(const Array& array, int64_t i, int64_t j, int64_t k) {
  Row row;
  for (int64_t c = 0; c < array.shape[3]; ++c) row.push_back({array(i, j, k, c), 0});
  return row;
}

double inverse_rms(const Row& row, float epsilon) {
  double squares = 0;
  for (const Bounded& x : row) squares += x.value * x.value;
  return 1 / std::sqrt(squares / static_cast<double>(row.size()) + epsilon);
}

// A Rotary or a CosSinTable, at some positions.
class Rotation {
 public:
  // No pair turns.
  Rotation() : magnitude(1), places_(Positions::constant(0)), cos_(View()), sin_(View()) {}

  Rotation(detail::RotaryArgument encoding, const Positions& positions, int64_t head_dim, bool inverse = false)
      : inverse_(inverse),
        places_(positions),
        cos_(encoding.table ? encoding.table->cos : View()),
        sin_(encoding.table ? encoding.table->sin : View()) {
    if (encoding.table) {
      spec = {.head_dim = head_dim,
              .rotary_dim = 2 * cos_.shape[3],
              .pairing = encoding.table->pairing,
              .span = encoding.table->span};
    } else {
      spec = encoding.rotary->spec();
      waves_ = waves_of(spec);
    }
    magnitude = inverse ? 1 / magnitude_of(spec.scaling) : magnitude_of(spec.scaling);
  }

  std::vector<Phasor> phasors(int64_t b, int64_t t) const {
    std::vector<Phasor> all;
    for (int64_t i = 0; i < spec.rotary_dim / 2; ++i) {
      const double p = places_.at(b, t, waves_.empty() ? 0 : waves_[i].axis);
      all.push_back(waves_.empty() ? Phasor{cos_(static_cast<int64_t>(p), i), sin_(static_cast<int64_t>(p), i), 0x1p-23}
                                   : phasor(p, waves_[i].frequency, places_.real()));
      Phasor& last = all.back();
      if (inverse_) last.sin = -last.sin;
      if (inverse_ && waves_.empty()) {  // 1 / z is conj(z) / |z|^2, with three more roundings
        const double squared = last.cos * last.cos + last.sin * last.sin;
        last = {last.cos / squared, last.sin / squared, last.bound + 3 * kUnit / std::sqrt(squared)};
      }
    }
    return all;
  }

  // `relative` is the relative error that the input already has.
  Row apply(const Row& x, const std::vector<Phasor>& phasors, double scale = 1, double relative = 0) const {
    const bool reads_half = spec.pairing == Pairing::half;
    const bool writes_half = spec.pairing != Pairing::adjacent;
    Row y;
    for (const Bounded& each : x)
      y.push_back({scale * each.value, ((scale == 1 ? 0 : kUnit) + relative) * std::abs(scale * each.value)});
    for (int64_t i = 0; i < spec.rotary_dim / 2; ++i) {
      const auto [a, b] = channels(i, inverse_ ? writes_half : reads_half);
      const auto [first, second] = channels(i, inverse_ ? reads_half : writes_half);
      Phasor p = phasors[i];
      p.bound += relative * std::max({1.0, std::abs(p.cos), std::abs(p.sin)});
      const std::array<Bounded, 2> turned = turn(x[a].value, x[b].value, p, scale * magnitude);
      y[first] = turned[0];
      y[second] = turned[1];
    }
    return y;
  }

  RotarySpec spec;
  double magnitude;

 private:
  std::array<int64_t, 2> channels(int64_t pair, bool half) const {
    const int64_t start = spec.span == Span::trailing ? spec.head_dim - spec.rotary_dim : 0;
    if (!half) return {start + 2 * pair, start + 2 * pair + 1};
    const int64_t per_block = (spec.block_dim != 0 ? spec.block_dim : spec.rotary_dim) / 2;
    const int64_t first = start + pair / per_block * 2 * per_block + pair % per_block;
    return {first, first + per_block};
  }

  bool inverse_ = false;
  Places places_;
  Array cos_;
  Array sin_;
  std::vector<Wave> waves_;
};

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
  const int64_t axes = distances.kind() == Positions::Kind::axes ? distances.values().shape[0] : 1;
  for (int64_t token = 0; token < x.shape[0] * x.shape[1]; ++token) {
    bool still = true;
    for (int64_t axis = 0; axis < axes; ++axis) still &= places.at(token / x.shape[1], token % x.shape[1], axis) == 0;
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

Expected scores(detail::RotaryArgument encoding, const Positions& key_positions, const View& queries, const View& keys,
                const ScoresOptions& options) {
  const Array q(queries);
  const Array k(keys);
  const auto [batch, query_count, heads, width] = q.shape;
  const int64_t tokens = k.shape[1];
  const Rotation rotation(encoding, key_positions, width);
  Row all(static_cast<size_t>(batch * query_count * heads * tokens));
  for (int64_t b = 0; b < batch; ++b) {
    for (int64_t t = 0; t < tokens; ++t) {
      const std::vector<Phasor> phasors = rotation.phasors(b, t);
      for (int64_t h = 0; h < heads; ++h) {
        const Row key = rotation.apply(row_of(k, b, t, h / (heads / k.shape[2])), phasors);
        for (int64_t i = 0; i < query_count; ++i) {
          Bounded& score = all[((b * query_count + i) * heads + h) * tokens + t];
          for (int64_t c = 0; c < width; ++c) {
            const double factor = options.scale * q(b, i, h, c);
            score.value += factor * key[c].value;
            score.bound +=
                std::abs(factor) * (key[c].bound + static_cast<double>(width + 2) * kUnit * std::abs(key[c].value));
          }
        }
      }
    }
  }
  return expect(all);
}

}  // namespace posenc::reference
