#pragma once

// The reference's rotation of one head, with its error bound.

#include <algorithm>

#include "reference/angles.h"

namespace posenc::reference {

// A scale other than 1 costs roundings of its own.
inline double bound_factor(double scale) { return scale == 1 ? 1 : 2 * std::abs(scale); }

inline std::array<Bounded, 2> turn(double a, double b, const Phasor& p, double scale) {
  const double bound = (p.bound + 0x1p-23 * std::max({1.0, std::abs(p.cos), std::abs(p.sin)})) *
                       (std::abs(a) + std::abs(b)) * bound_factor(scale);
  return {{{scale * (a * p.cos - b * p.sin), bound}, {scale * (a * p.sin + b * p.cos), bound}}};
}

inline Row row_of(const Array& array, int64_t i, int64_t j, int64_t k) {
  Row row;
  for (int64_t c = 0; c < array.shape[3]; ++c) row.push_back({array(i, j, k, c), 0});
  return row;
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

}  // namespace posenc::reference
