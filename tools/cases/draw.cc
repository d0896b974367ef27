#include <algorithm>
#include <numeric>

#include "cases/call.h"
#include "cases/specs.h"

namespace posenc::cases {
namespace {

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
      case Verb::add_bias: biased_scores(); break;
      case Verb::attend: attention(); break;
    }
    return std::move(call_);
  }

 private:
  DType value_type() { return dice_.pick({DType::f32, DType::f32, DType::f16, DType::bf16}); }
  DType cached_type(int64_t width) {
    const bool may_be_quantized =
        width % 32 == 0 && (width <= 1024 || call_.verb == Verb::embed || call_.verb == Verb::scores);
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
    const bool of_heads = call_.verb != Verb::shift_sinusoid && call_.verb != Verb::add_bias;
    const MutableView in = of_heads ? cached(shape) : values(shape);
    operand.in = in;
    operand.out = dice_.one_in(2) ? in : of_heads ? allocate(cached_type(width_), shape) : output(shape);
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
      operand.out = cached({capacity, heads, width_});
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
    call_.first.in = dice_.one_in(4) ? reals(DType::i8, {kVocabulary, width_}, 127) : cached({kVocabulary, width_});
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
    if (width_ <= 256 && dice_.one_in(4)) tokens_ += 64;  // several tiles
    rotary(true);
    const int64_t key_heads = dice_.between(1, 3);
    const int64_t heads = key_heads * dice_.pick({1, 2, 3, 4, 7});
    const int64_t queries = dice_.pick({1, 1, 3});
    call_.first = {values({batch_, queries, heads, width_}), output({batch_, queries, heads, tokens_}), scale()};
    call_.second.in = cached({batch_, tokens_, key_heads, width_});
  }

  void relative_bias(int64_t heads) {
    if (dice_.one_in(2)) {
      call_.bias = Alibi::create({.heads = heads, .max_bias = dice_.pick({8.0, 16.0})}).value();
    } else {
      call_.bias = T5Bias::create({.table = values({dice_.pick({5, 32}), heads}),
                                   .max_distance = dice_.pick({20, 128}),
                                   .bidirectional = dice_.one_in(2)})
                       .value();
    }
    const int64_t reach = dice_.pick<int64_t>({300, 300, kMaxBiasPosition});
    positions(-reach, {.high = reach, .may_be_real = false});
  }

  // Most of the time the queries stand where the last keys do, so that causality and a window hide only some.
  void query_positions(int64_t queries) {
    const Positions& of_keys = call_.positions;
    const View& all = of_keys.values();
    const int64_t first = dice_.one_in(4) ? dice_.between(0, tokens_ - queries) : tokens_ - queries;
    if (all.given()) {
      const View some = slice(all, all.rank - 1, first, queries);
      call_.query_positions = all.rank == 3 ? Positions::axes(some) : Positions::of(some);
    } else if (of_keys.kind() == Positions::Kind::constant) {
      call_.query_positions = of_keys;
    } else {
      const int64_t whole = of_keys.first() + first;
      call_.query_positions = of_keys.first_is_real()
                                  ? Positions::starting_at(static_cast<double>(whole) + of_keys.fraction())
                                  : Positions::starting_at(whole);
    }
  }

  void biased_scores() {
    const int64_t queries = std::min<int64_t>(tokens_, width_);
    const int64_t heads = dice_.between(1, most_heads_);
    tokens_ = width_;
    relative_bias(heads);
    query_positions(queries);
    in_and_out(call_.first, {batch_, queries, heads, tokens_});
  }

  View mask(const Dims& scores) {
    const auto size = [&](int d) { return dice_.one_in(2) ? 1 : scores.values[d]; };
    const MutableView made = output(dice_.one_in(4) ? Dims{tokens_} : Dims{size(0), size(1), size(2), tokens_});
    std::vector<double> numbers = dice_.reals(element_count(made), -3, 3);
    const bool adds = dice_.one_in(2);
    const int64_t run = dice_.pick({1, 40});  // of keys that are hidden or not together
    bool hidden = false;
    for (int64_t i = 0; i < std::ssize(numbers); ++i) {
      if (i % run == 0) hidden = dice_.one_in(3);
      numbers[i] = hidden ? -INFINITY : adds ? numbers[i] : 0;
    }
    reference::write(numbers, made);
    return made;
  }

  void attention() {
    if (width_ <= 128 && dice_.one_in(2)) tokens_ = dice_.between(30, 150), batch_ = dice_.pick({1, 1, 2});
    const int64_t key_heads = dice_.between(1, 3);
    const int64_t heads = key_heads * dice_.pick({1, 2, 3, 4, 7, key_heads == 1 && tokens_ < 9 ? 37 : 1});
    const int64_t queries = std::min<int64_t>(tokens_, dice_.pick({1, 1, 1, 2, 5}));
    const int64_t kind = dice_.between(0, 5);
    kind == 0 ? any_positions({.axes = dice_.pick({1, 1, 3})}) : kind == 1 ? relative_bias(heads) : rotary(true);
    query_positions(queries);

    const MutableView keys = cached({batch_, tokens_, key_heads, width_});
    const int64_t block = block_size(keys.type);
    const int64_t narrower = dice_.between(1, std::min(width_, kMaxValueChannels) / block) * block;
    const int64_t value_width = width_ > kMaxValueChannels || dice_.one_in(3) ? narrower : width_;
    call_.second.in = keys;
    call_.values = dice_.one_in(5) ? slice(keys, 3, 0, value_width) : cached({batch_, tokens_, key_heads, value_width});
    const MutableView in = values({batch_, queries, heads, width_});
    call_.first = {in, value_width == width_ && dice_.one_in(4) ? in : output({batch_, queries, heads, value_width})};

    AttendOptions& options = call_.attention;
    if (dice_.one_in(3)) options.scale = dice_.pick({1.0F, 0.03F, -0.125F});
    if (dice_.one_in(3)) options.causal = dice_.one_in(3);
    if (dice_.one_in(4)) options.window = dice_.pick({1, 7, 100});
    if (dice_.one_in(4)) options.lengths = indices({batch_}, 0, tokens_);
    if (dice_.one_in(3)) options.mask = mask({batch_, queries, heads, tokens_});
    if (dice_.one_in(5)) options.soft_cap = dice_.pick({1.5F, 50.0F});
    if (dice_.one_in(4)) options.sinks = values({heads}, 4);
    if (dice_.one_in(2)) options.workspace = call_.memory.scratch(attend_workspace_bytes(call_.first.out, tokens_));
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
