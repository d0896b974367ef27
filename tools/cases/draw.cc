#include <numeric>

#include "cases/drawer.h"

namespace posenc::cases {
namespace {

class EncodingDrawer : public Drawer {
 public:
  using Drawer::Drawer;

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
      case Verb::locate: located(); break;
      case Verb::resize_grid: resized(); break;
      default: break;
    }
    return std::move(call_);
  }

 private:
  void sinusoid(int64_t dim, bool may_have_zero_row = true) {
    SinusoidSpec spec = draw_sinusoid_spec(dice_, dim);
    if (!may_have_zero_row) spec.zero_position.reset();
    call_.sinusoid = Sinusoid::create(spec).value();
    any_positions({.high = kMaxPosition - spec.offset, .axes = std::ssize(spec.grid), .needs_every_axis = true});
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

  void resized() {
    ResizeSpec& spec = call_.resize;
    spec = {.filter = dice_.pick({Filter::bilinear, Filter::bicubic}),
            .align_corners = dice_.one_in(2),
            .antialias = dice_.one_in(2),
            .merge = width_ > 256 ? 1 : dice_.pick({1, 1, 2, 3}),
            .leading_tokens = dice_.pick({0, 1, 5})};
    // A grid of few channels may have one side that is longer than a band of columns.
    const auto grid = [&](int64_t frames, int64_t merge) {
      const int64_t longest = width_ > 256 ? 4 : width_ < 24 && dice_.one_in(2) ? 100 : 7;
      PatchGrid drawn{frames, dice_.between(1, 5 / merge) * merge, dice_.between(1, longest / merge) * merge};
      if (dice_.one_in(3)) std::swap(drawn.rows, drawn.columns);
      return drawn;
    };
    call_.from = grid(1, 1);
    call_.to = grid(dice_.pick({1, 1, 1, 2}), spec.merge);
    const auto shape = [&](const PatchGrid& g) {
      return Dims{spec.leading_tokens + g.frames * g.rows * g.columns, width_};
    };
    call_.first = {values(shape(call_.from)), output(shape(call_.to))};
  }
};

}  // namespace

Call draw(Verb verb, uint64_t seed) {
  const bool attends = verb == Verb::scores || verb == Verb::add_bias || verb == Verb::attend;
  return attends ? draw_attention(verb, seed) : EncodingDrawer(verb, seed).finish();
}

}  // namespace posenc::cases
