#include <algorithm>
#include <numeric>

#include "cases/call.h"
#include "cases/specs.h"

namespace posenc::cases {
namespace {

// Draws happen one a statement, or inside braces, because C++ leaves the order of a call's arguments open.
class Drawer {
 public:
  Drawer(Verb verb, uint64_t seed) : dice_(seed * kVerbCount + static_cast<uint64_t>(verb)), call_{verb} {
    const bool wide = dice_.one_in(16);  // wider than any tile
    width_ = wide              ? dice_.between(1025, 4500)
             : dice_.one_in(2) ? dice_.between(2, 72)
                               : dice_.pick({64, 80, 96, 128, 192, 256});
    batch_ = dice_.pick({1, 1, 2, 3});
    tokens_ = dice_.between(1, wide ? 2 : dice_.pick({3, 9, 40}));
    most_heads_ = wide || tokens_ > 9 ? 4 : 12;
  }

  Call finish() && {
    switch (call_.verb) {
      case Verb::sinusoid_table:
        sinusoid(width_ - 1);
        call_.first.out = output({batch_, tokens_, width_ - 1});
        break;
      case Verb::rotary_table:
        rotary(false);
        for (RotateOperand* plane : {&call_.first, &call_.second})
          plane->out = output({batch_, tokens_, call_.rotary->spec().rotary_dim / 2});
        break;
      case Verb::encode:
      case Verb::embed: input_layer(); break;
      case Verb::shift_sinusoid: shifted_sinusoid(); break;
      case Verb::rotate_qk: operand(call_.second, true); [[fallthrough]];
      case Verb::rotate:
      case Verb::shift_rotary:
        rotary(call_.verb != Verb::shift_rotary);
        operand(call_.first, call_.verb != Verb::shift_rotary);
        call_.inverse = dice_.one_in(4);
        break;
      case Verb::store:
        width_ -= dice_.between(0, 1);
        operand(call_.first, true);
        break;
      case Verb::scores: scores(); break;
      case Verb::locate: located(); break;
    }
    return std::move(call_);
  }

 private:
  DType value_type() { return dice_.pick({DType::f32, DType::f32, DType::f16, DType::bf16}); }
  DType index_type() { return dice_.pick({DType::i32, DType::i64}); }
  float scale() { return dice_.pick({1.0F, 1.0F, 22.6F, -0.125F}); }

  // Contiguous, or with padded and permuted strides. Against a guard page, the size decides the alignment.
  MutableView allocate(DType type, const Dims& shape) {
    int order[kMaxRank] = {0, 1, 2, 3};
    if (shape.rank >= 3 && dice_.one_in(4)) std::swap(order[shape.rank - 2], order[shape.rank - 3]);
    const int64_t padding = dice_.pick({0, 0, 1, 5});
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

  void sinusoid(int64_t dim, bool may_have_zero_row = true) {
    SinusoidSpec spec = draw_sinusoid_spec(dice_, dim);
    if (!may_have_zero_row) spec.zero_position.reset();
    call_.sinusoid = Sinusoid::create(spec).value();
    any_positions({.high = kMaxPosition - spec.offset, .axes = std::ssize(spec.grid), .needs_every_axis = true});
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
    const MutableView in = values(shape);
    operand.in = in;
    operand.out = dice_.one_in(2) ? in : output(shape);
  }

  void operand(RotateOperand& operand, bool with_stages) {
    const int64_t heads = dice_.between(1, most_heads_);
    in_and_out(operand, {batch_, tokens_, heads, width_});
    if (!with_stages) return;
    operand.scale = scale();
    if (dice_.one_in(3)) {
      operand.norm =
          dice_.one_in(3)
              ? RmsNorm{.order = dice_.pick({NormOrder::before_rotation, NormOrder::after_rotation})}
              : RmsNorm{dice_.one_in(3) ? values({heads, width_}) : values({width_}), 1e-5F, dice_.pick({0.0F, 1.0F})};
    }
    if (dice_.one_in(4)) {
      const int64_t capacity = batch_ * tokens_ + 2;
      operand.out = values({capacity, heads, width_});
      const MutableView slots = indices({batch_, tokens_}, -2, capacity - 1);
      std::vector<double> rising(static_cast<size_t>(batch_ * tokens_));
      std::iota(rising.begin(), rising.end(), -1);
      if (dice_.one_in(2)) reference::write(rising, slots);
      operand.slots = slots;
    }
  }

  View angles(int64_t vocabulary, int64_t width) {
    return values({dice_.pick({vocabulary, int64_t{1}}), dice_.pick({width, width, int64_t{1}})});
  }

  void input_layer() {
    EmbedOptions& options = call_.options;
    options.combine = dice_.one_in(3) ? Combine::add : static_cast<Combine>(dice_.between(0, 4));
    options.scale = scale();
    if (dice_.one_in(3))
      options.dropout = {dice_.pick({0.1F, 0.5F, 1.0F}), static_cast<uint64_t>(dice_.between(0, 99)),
                         dice_.between(0, 2), dice_.between(0, 2), dice_.between(0, 2)};
    const bool complex = options.combine >= Combine::complex;
    const bool concat = options.combine == Combine::concat;
    int64_t dim = complex ? 2 * width_ : concat ? dice_.between(1, 2 * width_) : width_;
    if (complex || !dice_.one_in(3)) {
      sinusoid(dim, !complex);
    } else if (dice_.one_in(6)) {
      dim = 0;
    } else {
      call_.table = {values({tokens_ + 12, dim}), dice_.pick({0, 2})};
      positions(0, {.high = tokens_ + 9, .may_be_real = false});
    }
    const int64_t out_width = concat ? width_ + dim : options.combine == Combine::complex ? dim : width_;
    call_.first.out = options.combine == Combine::complex_planes ? output({2, batch_, tokens_, width_})
                                                                 : output({batch_, tokens_, out_width});
    if (call_.verb == Verb::embed) return embedding(complex, complex ? width_ : out_width);
    const MutableView in = values({batch_, tokens_, width_});
    call_.first.in = in;
    if (!complex && !concat && dice_.one_in(2)) call_.first.out = in;
  }

  void embedding(bool complex, int64_t row_width) {
    constexpr int64_t kVocabulary = 5;
    EmbedOptions& options = call_.options;
    call_.first.in = dice_.one_in(4) ? reals(DType::i8, {kVocabulary, width_}, 127) : values({kVocabulary, width_});
    call_.second.in = indices({batch_, tokens_}, 0, kVocabulary - 1);
    if (dice_.one_in(3)) options.row_scales = reals(DType::f32, {dice_.pick({kVocabulary, int64_t{1}})}, 0.1);
    if (dice_.one_in(3))
      options.types = {values({3, width_}), dice_.one_in(3) ? View() : indices({batch_, tokens_}, 0, 2)};
    const auto weights = [&, type = value_type()] { return dice_.one_in(4) ? View() : reals(type, {row_width}, 2); };
    if (dice_.one_in(3)) options.norm = LayerNorm{weights(), weights()};
    if (complex && dice_.one_in(2)) options.learned.frequencies = angles(kVocabulary, width_);
    if (complex && dice_.one_in(2)) options.learned.phases = angles(kVocabulary, width_);
    if (dice_.one_in(4) && (!call_.sinusoid || call_.sinusoid->spec().grid.empty())) {
      options.padding_id = 1;
      call_.positions = Positions::starting_at(dice_.between(0, 7));
    }
  }

  void shifted_sinusoid() {
    const int64_t pairs = width_ / 2;
    const Combine combine = dice_.pick({Combine::add, Combine::add, Combine::complex, Combine::complex_planes});
    call_.options.combine = combine;
    sinusoid(combine == Combine::add ? width_ : 2 * pairs, false);
    if (call_.sinusoid->spec().dim % 2 != 0 && !call_.sinusoid->spec().pad_odd) sinusoid(2 * pairs, false);
    in_and_out(call_.first, combine == Combine::complex_planes ? Dims{2, batch_, tokens_, pairs}
                                                               : Dims{batch_, tokens_, call_.sinusoid->spec().dim});
    if (combine != Combine::add && call_.sinusoid->spec().grid.empty() && dice_.one_in(2)) {
      call_.options.learned.frequencies = angles(4, pairs);
      call_.second.in = indices({batch_, tokens_}, 0, 3);
    }
  }

  void scores() {
    rotary(true);
    const int64_t key_heads = dice_.between(1, 3);
    const int64_t heads = key_heads * dice_.pick({1, 2, 3, 4, 7});
    const int64_t queries = dice_.pick({1, 1, 3});
    call_.first = {values({batch_, queries, heads, width_}), output({batch_, queries, heads, tokens_}), scale()};
    call_.second.in = values({batch_, tokens_, key_heads, width_});
  }

  void located() {
    call_.sinusoid =
        Sinusoid::create(
            {.dim = width_ + 8, .layout = static_cast<Layout>(dice_.between(0, 3)), .offset = dice_.between(0, 1)})
            .value();
    call_.limit = dice_.between(1, 12000 / (width_ + 8));
    const MutableView rows = output({batch_, tokens_, width_ + 8});
    std::vector<double> noisy =
        reference::fill_table(*call_.sinusoid, Positions::of(indices({batch_, tokens_}, 0, call_.limit - 1)), rows)
            .values;
    for (double& value : noisy) value += dice_.real(-0.05, 0.05);
    reference::write(noisy, rows);
    call_.first = {rows, allocate(index_type(), {batch_, tokens_})};
    if (!dice_.one_in(4)) call_.second.out = allocate(DType::f32, {batch_, tokens_});
  }

  Dice dice_;
  Call call_;
  int64_t width_;
  int64_t batch_;
  int64_t tokens_;
  int64_t most_heads_;
};

}  // namespace

Call draw(Verb verb, uint64_t seed) { return Drawer(verb, seed).finish(); }

}  // namespace posenc::cases
