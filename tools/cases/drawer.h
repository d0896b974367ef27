#pragma once

// What the draws of every verb share: sizes, buffers, positions and rotary encodings.

#include <algorithm>

#include "cases/call.h"
#include "cases/specs.h"

namespace posenc::cases {

// Draws happen one a statement, or inside braces, because C++ leaves the order of a call's arguments open.
class Drawer {
 public:
  Drawer(Verb verb, uint64_t seed) : dice_(seed << 8 | static_cast<uint64_t>(verb)), call_{verb} {
    const bool wide = dice_.one_in(16);  // wider than any tile
    width_ = wide              ? dice_.between(1025, 4500)
             : dice_.one_in(2) ? dice_.between(2, 72)
                               : dice_.pick({64, 80, 96, 128, 192, 256});
    if (dice_.one_in(4)) width_ = (width_ + 31) / 32 * 32;  // whole blocks
    batch_ = dice_.pick({1, 1, 2, 3});
    tokens_ = dice_.between(1, wide ? 2 : dice_.pick({3, 9, 40}));
    most_heads_ = wide || tokens_ > 9 ? 4 : 12;
  }

 protected:
  DType value_type() { return dice_.pick({DType::f32, DType::f32, DType::f16, DType::bf16}); }
  DType cached_type(int64_t width) {
    const bool may_be_quantized = width % 32 == 0 && (width <= 576 || call_.verb == Verb::embed ||
                                                      call_.verb == Verb::scores || call_.verb == Verb::attend);
    return may_be_quantized && dice_.one_in(3) ? dice_.pick({DType::q8_0, DType::q4_0}) : value_type();
  }
  DType index_type() { return dice_.pick({DType::i32, DType::i64}); }
  float scale() { return dice_.pick({1.0F, 1.0F, 22.6F, -0.125F}); }

  // Contiguous, or with padded and permuted strides. Against a guard page, the size decides the alignment.
  MutableView allocate(DType type, const Dims& shape) {
    int order[kMaxRank] = {0, 1, 2, 3};
    if (shape.rank >= 3 && dice_.one_in(4)) std::swap(order[shape.rank - 2], order[shape.rank - 3]);
    const int64_t padding = dice_.pick({0, 0, 1, 5}) * block_size(type);
    int64_t strides[kMaxRank] = {};
    for (int64_t d = shape.rank - 1, stride = 1; d >= 0; --d) {
      strides[order[d]] = stride;
      stride = stride * shape.values[order[d]] + padding;
    }
    return call_.memory.allocate(type, shape, {strides, shape.rank},
                                 dice_.one_in(4) ? Memory::Guard::before : Memory::Guard::after);
  }

  MutableView output(const Dims& shape) { return allocate(value_type(), shape); }

  MutableView reals(DType type, const Dims& shape, double size) {
    const MutableView view = allocate(type, shape);
    reference::write(dice_.reals(element_count(view), -size, size), view);
    return view;
  }
  MutableView values(const Dims& shape, double size = 2) { return reals(value_type(), shape, size); }
  MutableView cached(const Dims& shape) { return reals(cached_type(shape.values[shape.rank - 1]), shape, 2); }

  MutableView indices(const Dims& shape, int64_t low, int64_t high) {
    const MutableView view = allocate(index_type(), shape);
    reference::write(dice_.integers(element_count(view), low, high), view);
    return view;
  }

  // What an encoding asks of its positions.
  struct Rule {
    int64_t high = kMaxPosition;
    int64_t axes = 1;
    bool needs_every_axis = false;
    bool may_be_real = true;
  };

  void positions(int64_t low, const Rule& rule) {
    const int64_t high = rule.high;
    const int64_t sequences = dice_.one_in(2) ? batch_ : 1;
    const bool real = rule.may_be_real && dice_.one_in(4);
    const auto array = [&](const Dims& shape) {
      return real ? reals(dice_.pick({DType::f32, DType::f64}), shape, static_cast<double>(high))
                  : indices(shape, low, high);
    };
    if (rule.axes > 1 && (rule.needs_every_axis || !dice_.one_in(4))) {
      call_.positions = Positions::axes(array({rule.axes, sequences, tokens_}));
    } else if (dice_.one_in(2) || high - low < tokens_) {
      call_.positions = Positions::of(sequences == 1 ? array({tokens_}) : array({sequences, tokens_}));
    } else {
      const int64_t whole = dice_.pick({low, high - tokens_ + 1, dice_.between(low, high - tokens_ + 1)});
      const auto from = [&](auto first) {
        return dice_.one_in(4) ? Positions::constant(first) : Positions::starting_at(first);
      };
      call_.positions = real && whole > low ? from(static_cast<double>(whole) - 0.375) : from(whole);
    }
  }

  void any_positions(Rule rule) {
    const auto reach = dice_.pick<int64_t>({2, 5000, 10'000'000, kMaxPosition});
    rule.high = std::min(rule.high, reach);
    positions(-reach, rule);
  }

  void rotary(bool may_borrow) {
    const RotarySpec spec = draw_rotary_spec(dice_, width_);
    if (may_borrow && dice_.one_in(4)) {
      const DType type = value_type();
      const Dims shape{tokens_ + 5, spec.rotary_dim / 2};
      call_.cos_sin = {reals(type, shape, 1.2), reals(type, shape, 1.2), spec.pairing, spec.span};
      return positions(0, {.high = tokens_ + 4, .may_be_real = false});
    }
    call_.rotary = Rotary::create(spec).value();
    const Scaling& scaling = spec.scaling;
    const std::vector<int64_t>& listed = spec.axes.pair_axes;
    const bool has_length = scaling.schedule == Schedule::dynamic_ntk || scaling.schedule == Schedule::longrope;
    const bool takes_distances = call_.verb == Verb::shift_rotary;
    any_positions(
        {.high = has_length && !takes_distances ? std::max(scaling.length, scaling.original_length) - 1 : kMaxPosition,
         .axes = listed.empty() ? std::ssize(spec.axes.sections) : 1 + *std::max_element(listed.begin(), listed.end()),
         .needs_every_axis = spec.axes.layout == AxisLayout::axial || spec.axes.layout == AxisLayout::pixtral ||
                             !spec.frequencies.empty()});
  }

  void in_and_out(RotateOperand& operand, const Dims& shape) {
    const bool of_heads = call_.verb != Verb::shift_sinusoid && call_.verb != Verb::add_bias;
    const MutableView in = of_heads ? cached(shape) : values(shape);
    operand.in = in;
    operand.out = dice_.one_in(2) ? in : of_heads ? allocate(cached_type(width_), shape) : output(shape);
  }

  Dice dice_;
  Call call_;
  int64_t width_;
  int64_t batch_;
  int64_t tokens_;
  int64_t most_heads_;
};

// For scores, add_bias and attend.
Call draw_attention(Verb verb, uint64_t seed);

}  // namespace posenc::cases
