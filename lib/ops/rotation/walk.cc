// The part of the walk that cuts a step into boxes: for slots, a norm, still rows, quantized rows, or a head of several
// pieces.

#include "ops/rotation/walk.h"

#include "kernels/combine.h"
#include "kernels/quantize.h"
#include "kernels/sum.h"

namespace posenc::detail {
namespace {

class BoxWalk {
 public:
  BoxWalk(const Rotation& call, int index, RoutedBuffers rows, const Tokens& step, PhasorSupply& phasors)
      : call_(call),
        operand_(call.operands[index]),
        route_(*rows.route),
        buffers_(*rows.buffers),
        index_(index),
        step_(step),
        phasors_(phasors) {}

  void run(Range heads) {
    const int64_t end = step_.first + step_.count;
    for (Tokens tokens{step_.sequence, step_.first, 0}; tokens.first < end; tokens.first += tokens.count) {
      tokens.count = std::min(route_.box_tokens, end - tokens.first);
      const int64_t out_token = operand_.slotted ? keep_to_consecutive_slots(tokens) : tokens.first;
      const bool still = call_.keeps_still_rows && keep_to_still_or_moving(tokens);
      if (out_token < 0 || (still && operand_.in_place)) continue;
      for (int64_t h = heads.begin; h < heads.end; h += route_.box_heads) {
        RotateBox box = box_of(route_, buffers_, tokens, out_token, {h, std::min(h + route_.box_heads, heads.end)});
        box.gain = static_cast<const char*>(buffers_.gain) + h * route_.shape.gain.head_stride_bytes;
        if (still) {
          copy(box);
        } else if (operand_.is_quantized()) {
          rotate_quantized(box, tokens.first - step_.first);
        } else {
          rotate(route_.shape, box, tokens.first - step_.first);
        }
      }
    }
  }

 private:
  // Shortens `tokens` to those that go to consecutive rows of the cache, and returns the first one's slot.
  int64_t keep_to_consecutive_slots(Tokens& tokens) const {
    const Series::Reader slots = operand_.slots.reader(tokens.sequence, tokens.first);
    const int64_t first = slots.integer(0);
    int64_t count = 1;
    while (first >= 0 && count < tokens.count && slots.integer(count) == first + count) ++count;
    tokens.count = count;
    return first;
  }

  // Shortens `tokens` to those that are all at position 0, or none of which is. Returns whether they are.
  bool keep_to_still_or_moving(Tokens& tokens) const {
    const Series& positions = call_.phases.positions;
    const auto is_still = [&](int64_t token) {
      for (int64_t axis = 0; axis < positions.axes(); ++axis) {
        if (positions.real(tokens.sequence, tokens.first + token, axis) != 0) return false;
      }
      return true;
    };
    const bool still = is_still(0);
    int64_t count = positions.is_constant() ? tokens.count : 1;
    while (count < tokens.count && is_still(count) == still) ++count;
    tokens.count = count;
    return still;
  }

  void run_kernel(const RotateShape& shape, const RotateBox& box) const {
    choose_rotate_loop(call_.target, shape)(shape, box);
  }

  // With no turn and no norm, but with the scale and the conversion. Where it needs neither, every bit is kept.
  void copy(RotateBox& box) const {
    RotateShape shape = route_.shape;
    shape.pairs = 0;
    shape.unrotated = {0, operand_.in.width()};
    if (operand_.is_quantized()) {
      if (!shape.keeps_unrotated_bits()) return convert(box, shape.in, shape.out, operand_.scale);
      if (box.in == box.out) return;
      shape.in.type = shape.out.type = DType::f16;  // as good as any, for bits
      shape.unrotated = {0, operand_.in.row_bytes() / size_of(DType::f16)};
    }
    box.phasors = {};
    run_kernel(shape, box);
  }

  // One side or both are quantized.
  void convert(const RotateBox& box, const RotateShape::Side& from, const RotateShape::Side& to,
               float scale = 1) const {
    for (int64_t t = 0; t < box.tokens; ++t) {
      const Rows x = heads_of(box.in, from, t);
      const Rows out = heads_of(box.out, to, t);
      if (is_among(to.type, kQuantized)) {
        quantize_rows(call_.target,
                      {.x = x, .out = out, .count = box.heads, .width = operand_.in.width(), .scale = scale});
      } else {
        convert_rows(call_.target, x, out, box.heads, operand_.in.width(), scale);
      }
    }
  }

  // A block's scale depends on all of its values, so they meet in a tile first.
  POSENC_NOINLINE void rotate_quantized(RotateBox& box, int64_t token) {
    if (call_.head.pairs == 0 && !operand_.normed) return copy(box);
    alignas(kLineBytes) float floats[kStagedFloats];
    const RotateShape& shape = route_.shape;
    const RotateShape staged = staged_shape(route_, operand_.in.width());
    RotateBox reading = box;
    RotateBox writing = box;
    writing.in = reading.out = reinterpret_cast<char*>(floats);
    if (staged.in.type != shape.in.type) {
      convert(reading, shape.in, staged.in);
      box.in = writing.in;
    }
    if (staged.out.type != shape.out.type) box.out = reading.out;
    rotate(staged, box, token);
    if (staged.out.type != shape.out.type) convert(writing, staged.out, shape.out);
  }

  // `token` is the box's first, within the step.
  void rotate(const RotateShape& shape, RotateBox& box, int64_t token) {
    box.factors = factors_;
    if (operand_.normed) find_norm_factors(shape, box, token);
    if (call_.head.is_one_piece()) {
      box.phasors = phasors_.get(index_, step_, 0).from(token, 0);
      return route_.loop(shape, box);
    }
    rotate_pieces(shape, box, token);
  }

  POSENC_NOINLINE void rotate_pieces(RotateShape shape, RotateBox& box, int64_t token) {
    call_.head.for_each_piece<kWindowPairs>([&](const Piece& piece) {
      set_piece(operand_, piece, shape);
      box.phasors = phasors_.get(index_, step_, piece.first_pair).from(token, 0);
      run_kernel(shape, box);
      shape.unrotated = {0, 0};  // the first piece took them along
    });
  }

  static Rows heads_of(const char* box, const RotateShape::Side& side, int64_t token) {
    return {.data = const_cast<char*>(box) + token * side.token_stride_bytes,
            .stride_bytes = side.head_stride_bytes,
            .type = side.type};
  }

  // The rotation is linear, so a norm after it is a factor before it. Phasors of length 1 do not even change that
  // factor.
  void find_norm_factors(const RotateShape& shape, const RotateBox& box, int64_t token) {
    if (operand_.norm.after_rotation && !call_.phases.unit_length) return find_factors_of_turned(shape, box, token);
    rms_factors(call_.target, {.x = heads_of(box.in, shape.in, 0),
                               .token_stride_bytes = shape.in.token_stride_bytes,
                               .tokens = box.tokens,
                               .heads = box.heads,
                               .width = operand_.in.width(),
                               .epsilon = operand_.norm.epsilon,
                               .scale = operand_.scale,
                               .factors = factors_});
  }

  // Turns each head once into scratch, just to measure it.
  POSENC_NOINLINE void find_factors_of_turned(RotateShape shape, const RotateBox& box, int64_t token) {
    constexpr int64_t kScratchPairs = 128;  // little, since a kernel's own frame comes on top
    float scratch[2 * kScratchPairs];
    shape.normed = shape.streaming = false;
    shape.unrotated = {0, 0};
    for (int64_t row = 0; row < box.tokens * box.heads; ++row) {
      const int64_t t = row / box.heads;
      const Rows head = heads_of(box.in, shape.in, t).starting_at(row % box.heads);
      const Range unrotated = call_.head.unrotated;
      double squares = sum_in_f64(call_.target, {.x = head.from(unrotated.begin), .width = unrotated.size()}).squares;
      call_.head.for_each_piece<kScratchPairs>([&](const Piece& piece) {
        set_piece(operand_, piece, shape);
        shape.out = {.type = DType::f32,
                     .token_stride_bytes = 0,
                     .head_stride_bytes = 0,
                     .channel = 0,
                     .partner = piece.pairs,
                     .lookahead_bytes = 0};
        run_kernel(shape, {.in = head.data,
                           .out = reinterpret_cast<char*>(scratch),
                           .tokens = 1,
                           .heads = 1,
                           .phasors = phasors_.get(index_, step_, piece.first_pair).from(token + t, 0),
                           .factors = nullptr,
                           .gain = nullptr});
        squares += sum_in_f64(call_.target, {.x = Rows::one(scratch, DType::f32), .width = 2 * piece.pairs}).squares;
      });
      factors_[row] = rms_factor(squares, operand_.in.width(), operand_.norm.epsilon, operand_.scale);
    }
  }

  const Rotation& call_;
  const Operand& operand_;
  const Route& route_;
  const RotateBuffers& buffers_;
  int index_;
  const Tokens& step_;
  PhasorSupply& phasors_;
  float factors_[kMaxRmsRows];
};

}  // namespace

void rotate_in_boxes(const Rotation& call, int operand, RoutedBuffers rows, const Tokens& step, Range heads,
                     PhasorSupply& phasors) {
  BoxWalk(call, operand, rows, step, phasors).run(heads);
}

}  // namespace posenc::detail
