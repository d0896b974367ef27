#include "reference/angles.h"

#include <algorithm>

namespace posenc::reference {
namespace {

using detail::kTwoPi;

Wide wide(int64_t n) { return static_cast<double>(n); }
Wide power(Wide base, Wide exponent) { return exp(exponent * log(base)); }
Wide between_0_and_1(Wide x) { return x < 0 ? 0 : Wide(1) < x ? 1 : x; }

Wide base_of(const RotarySpec& spec) {
  const Scaling& s = spec.scaling;
  if (spec.rotary_dim == 2) return spec.base;
  const Wide exponent = wide(spec.rotary_dim) / wide(spec.rotary_dim - 2);
  if (s.schedule == Schedule::ntk_alpha) return spec.base * power(s.factor, exponent);
  if (s.schedule != Schedule::dynamic_ntk) return spec.base;
  return spec.base *
         power(s.factor * wide(std::max(s.length, s.original_length)) / wide(s.original_length) - s.factor + 1,
               exponent);
}

Wave unscaled_wave(const RotarySpec& spec, int64_t i) {
  const std::vector<int64_t>& sections = spec.axes.sections;
  int64_t section = 0;
  int64_t k = i;  // within its section
  for (; !sections.empty() && k >= sections[section]; ++section) k -= sections[section];

  Wide exponent = wide(2 * i) / wide(spec.rotary_dim);
  int64_t axis = section;
  if (spec.axes.layout == AxisLayout::axial) exponent = wide(k) / wide(sections[section]);
  if (spec.axes.layout == AxisLayout::pixtral) exponent = wide(2 * (2 * k + section)) / wide(spec.rotary_dim);
  if (spec.axes.layout == AxisLayout::listed) axis = spec.axes.pair_axes[i];
  if (spec.axes.layout == AxisLayout::ernie) axis = section == 2 ? 0 : i % 2 == 0 ? 1 : 2;
  if (spec.axes.layout == AxisLayout::interleaved) {
    axis = i % std::ssize(sections);
    if (i / std::ssize(sections) >= sections[axis]) axis = 0;
  }
  return {spec.frequencies.empty() ? power(base_of(spec), -exponent) : spec.frequencies[i], axis};
}

Wide yarn(const RotarySpec& spec, int64_t i, Wide w) {
  const Scaling& s = spec.scaling;
  const auto correction = [&](double beta) {
    return wide(spec.rotary_dim) * log(wide(s.original_length) / (kTwoPi * beta)) / (2 * log(Wide(spec.base)));
  };
  Wide low = s.truncate ? floor(correction(s.beta_fast)) : correction(s.beta_fast);
  Wide high = s.truncate ? -floor(-correction(s.beta_slow)) : correction(s.beta_slow);
  if (low < 0) low = 0;
  if (wide(spec.rotary_dim - 1) < high) high = wide(spec.rotary_dim - 1);
  if (!(low < high)) high = high + 0.001;
  const Wide extrapolated = 1 - between_0_and_1((wide(i) - low) / (high - low));
  return w / s.factor * (1 - extrapolated) + w * extrapolated;
}

Wide scaled(const RotarySpec& spec, int64_t i, Wide w) {
  const Scaling& s = spec.scaling;
  switch (s.schedule) {
    case Schedule::linear: return w / s.factor;
    case Schedule::yarn: return yarn(spec, i, w);
    case Schedule::longrope: return w / (s.length <= s.original_length ? s.short_factors[i] : s.long_factors[i]);
    case Schedule::proportional:
      return static_cast<double>(i) < std::floor(s.fraction * static_cast<double>(spec.rotary_dim) / 2) ? w / s.factor
                                                                                                        : 0;
    case Schedule::llama3: {
      const Wide turns = wide(s.original_length) * w / kTwoPi;
      if (turns < s.low_freq_factor) return w / s.factor;
      if (!(turns < s.high_freq_factor)) return w;
      const Wide u = (turns - s.low_freq_factor) / (Wide(s.high_freq_factor) - s.low_freq_factor);
      return (1 - u) * w / s.factor + u * w;
    }
    default: return w;
  }
}

}  // namespace

Phasor phasor(Wide position, Wide frequency, bool in_f64, double phase) {
  const Wide product = position * frequency;
  const Wide angle = product + phase;
  const double reduced = (angle - kTwoPi * floor(angle / kTwoPi + 0.5)).hi;
  return {std::cos(reduced), std::sin(reduced),
          0x1p-23 + (in_f64 ? 0x1p-51 * (std::abs(product.hi) + std::abs(phase)) : 0)};
}

std::vector<Wave> waves_of(const RotarySpec& spec) {
  std::vector<Wave> waves;
  for (int64_t i = 0; i < spec.rotary_dim / 2; ++i) {
    const Wave wave = unscaled_wave(spec, i);
    waves.push_back(
        {scaled(spec, i, wave.frequency) / (spec.divisors.empty() ? 1 : spec.divisors[i]) * (spec.reversed ? -1 : 1),
         wave.axis});
  }
  return waves;
}

double magnitude_of(const Scaling& s) {
  if (s.attention_factor != 0) return s.attention_factor;
  if (s.factor <= 1) return 1;
  const auto g = [&](double k) { return 1 + k * std::log(s.factor) / 10; };
  if (s.schedule == Schedule::yarn)
    return s.mscale == 0 || s.mscale_all_dim == 0 ? g(1) : g(s.mscale) / g(s.mscale_all_dim);
  return s.schedule == Schedule::longrope
             ? std::sqrt(1 + std::log(s.factor) / std::log(static_cast<double>(s.original_length)))
             : 1;
}

std::vector<Channel> channels_of(const SinusoidSpec& spec) {
  const bool alternating = spec.layout == Layout::sin_cos || spec.layout == Layout::cos_sin;
  const bool sine_first = spec.layout == Layout::sin_cos || spec.layout == Layout::sines_then_cosines;
  std::vector<Channel> channels;
  for (const GridBlock& block : spec.grid.empty() ? std::vector<GridBlock>{{0, spec.dim}} : spec.grid) {
    const int64_t earlier_pairs = std::ssize(channels) / 2;
    const int64_t firsts = spec.pad_odd ? block.dim / 2 : (block.dim + 1) / 2;
    const double denominator = spec.denominator != 0 ? spec.denominator : static_cast<double>(block.dim) / 2;
    for (int64_t c = 0; c < block.dim; ++c) {
      const bool first = alternating ? c % 2 == 0 : c < firsts;
      const int64_t k = alternating ? c / 2 : first ? c : c - firsts;
      const Wide frequency = spec.scale * power(spec.base, -wide(k + spec.first_index) / denominator);
      channels.push_back(
          {first == sine_first ? Channel::sine : Channel::cosine, {frequency, block.axis}, earlier_pairs + k});
    }
  }
  channels.resize(static_cast<size_t>(spec.dim));
  if (spec.pad_odd && spec.dim % 2 == 1) channels.back().function = Channel::zero;
  return channels;
}

std::vector<Wave> waves_of(const SinusoidSpec& spec) {
  std::vector<Wave> waves(static_cast<size_t>(spec.dim / 2));
  for (const Channel& channel : channels_of(spec)) {
    if (channel.function == Channel::cosine && channel.pair < spec.dim / 2) waves[channel.pair] = channel.wave;
  }
  return waves;
}

}  // namespace posenc::reference
