#include "cases/specs.h"

namespace posenc::cases {
namespace {

Scaling draw_scaling(Dice& dice, int64_t pairs) {
  Scaling scaling;
  if (dice.one_in(2)) return scaling;
  scaling.schedule = static_cast<Schedule>(dice.between(1, static_cast<int>(Schedule::proportional)));
  scaling.factor = dice.pick({1.0, 4.0, 32.0, 2.7});
  scaling.original_length = dice.pick({2048, 4096, 8192});
  scaling.length = dice.between(1, 20000);
  scaling.attention_factor = dice.pick({0.0, 0.0, 0.9});
  if (scaling.schedule == Schedule::llama3) scaling.high_freq_factor = dice.pick({4.0, 1.0});
  if (scaling.schedule == Schedule::proportional) scaling.fraction = dice.real(0, 1);
  if (scaling.schedule == Schedule::yarn) {
    scaling.truncate = dice.one_in(2);
    scaling.mscale = dice.pick({0.0, 1.0});
    scaling.mscale_all_dim = dice.pick({0.0, 0.707});
  }
  if (scaling.schedule == Schedule::longrope) {
    scaling.short_factors = dice.reals(pairs, 1, 3);
    scaling.long_factors = dice.reals(pairs, 1, 60);
  }
  return scaling;
}

Axes draw_axes(Dice& dice, int64_t pairs) {
  const auto layout = static_cast<AxisLayout>(dice.between(1, static_cast<int>(AxisLayout::listed)));
  const int64_t part = dice.between(0, pairs / 3);
  if (layout == AxisLayout::pixtral) return pairs % 2 == 0 ? Axes{layout, {pairs / 2, pairs / 2}} : Axes{};
  if (layout == AxisLayout::ernie) return {layout, {part, part, pairs - 2 * part}};
  if (layout != AxisLayout::listed) return {layout, {pairs - part - part / 2, part, part / 2}};
  Axes axes{layout};
  for (int64_t i = 0; i < pairs; ++i) axes.pair_axes.push_back(dice.between(0, 4));
  return axes;
}

}  // namespace

RotarySpec draw_rotary_spec(Dice& dice, int64_t head_dim) {
  const int64_t pairs = dice.one_in(3) ? dice.between(1, head_dim / 2) : head_dim / 2;
  RotarySpec spec{.head_dim = head_dim,
                  .rotary_dim = 2 * pairs,
                  .base = dice.pick({1e4, 5e5, 1e6, 1e7}),
                  .pairing = static_cast<Pairing>(dice.between(0, pairs <= 512 ? 2 : 1)),
                  .span = dice.pick({Span::leading, Span::trailing}),
                  .scaling = draw_scaling(dice, pairs)};
  if (spec.pairing == Pairing::half && pairs % 2 == 0 && dice.one_in(4)) spec.block_dim = pairs;
  if (spec.scaling.schedule == Schedule::none && dice.one_in(4)) spec.frequencies = dice.reals(pairs, -4, 40);
  if (dice.one_in(6)) spec.softmax_factor = 1.6;
  if (dice.one_in(6)) spec.query_scale = {.beta = 0.1, .period = 16, .offset = dice.between(0, 1)};
  spec.reversed = dice.one_in(8);
  if (dice.one_in(6)) spec.divisors = dice.reals(pairs, 0.5, 9);
  if (spec.scaling.schedule != Schedule::yarn && dice.one_in(3)) spec.axes = draw_axes(dice, pairs);
  return spec;
}

SinusoidSpec draw_sinusoid_spec(Dice& dice, int64_t dim) {
  const std::vector<const char*> names = sinusoid_preset_names();
  const Result<SinusoidSpec> preset = sinusoid_preset(names[dice.between(0, std::ssize(names) - 1)], dim);
  if (preset.ok() && dice.one_in(2)) return preset.value();
  return {.dim = dim,
          .base = dice.pick({1e4, 100.0}),
          .layout = static_cast<Layout>(dice.between(0, 3)),
          .scale = dice.pick({1.0, 1.0, 0.37}),
          .pad_odd = dice.one_in(2)};
}

}  // namespace posenc::cases
