// The C interface: views, and the verbs that make or move encodings.

#include "adapters/c_arguments.h"

namespace posenc::c {
namespace {

using c::from_c;
using c::with_encoding;

Dropout from_c(const posenc_dropout& d) {
  return {.p = d.p,
          .seed = d.seed,
          .sequence_offset = d.sequence_offset,
          .token_offset = d.token_offset,
          .channel_offset = d.channel_offset};
}

template <class Options>
std::optional<RmsNorm> norm_of(const Options& o) {
  if (o.norm == POSENC_NORM_NONE) return std::nullopt;
  return RmsNorm{.gain = from_c(o.norm_gain),
                 .epsilon = o.norm_epsilon,
                 .gain_offset = o.norm_gain_offset,
                 .order = static_cast<NormOrder>(static_cast<uint32_t>(o.norm) - POSENC_NORM_BEFORE)};
}

std::optional<LayerNorm> layer_norm_of(const posenc_embed_options& o) {
  if (o.has_norm == 0) return std::nullopt;
  return LayerNorm{.gain = from_c(o.norm_gain), .bias = from_c(o.norm_bias), .epsilon = o.norm_epsilon};
}

RotateOperand operand_of(const posenc_view& in, const posenc_view& out, const posenc_rotate_options& o) {
  return {.in = from_c(in), .out = from_c(out), .scale = o.scale, .norm = norm_of(o), .slots = from_c(o.slots)};
}

ShiftOptions from_c(const posenc_shift_options& o) {
  return {.combine = static_cast<Combine>(o.combine),
          .frequencies = from_c(o.frequencies),
          .ids = from_c(o.ids),
          .threads = from_c(o.threads)};
}

// Calls verb(encoding) with the encoding that the struct describes.
template <class Verb>
posenc_status with_encoding(const posenc_row_encoding& e, const Verb& verb) {
  if (e.sinusoid != nullptr) return to_c(verb(e.sinusoid->value));
  if (e.none != 0) return to_c(verb(std::nullopt));
  return to_c(verb(PositionTable{.rows = from_c(e.table), .offset = e.table_offset}));
}

// What is wrong with k_options, given that q_options speak for both.
const char* disagreement(const posenc_rotate_options& q, const posenc_rotate_options& k) {
  if ((q.inverse != 0) != (k.inverse != 0)) return "has an `inverse` that differs from q_options'";
  const bool same =
      k.threads.kind == q.threads.kind && k.threads.index == q.threads.index && k.threads.count == q.threads.count;
  return same || k.threads.kind == POSENC_THREADS_AUTOMATIC ? nullptr : "has `threads` that differ from q_options'";
}

// Each checks the C arguments of a rotation, and calls verb(the C++ arguments).
template <class Verb>
posenc_status with_rotate_arguments(const posenc_rotary_encoding* encoding, const posenc_positions* positions,
                                    const posenc_view* in, const posenc_view* out, const posenc_rotate_options* options,
                                    const Verb& verb) {
  const Completed whole_encoding(encoding);
  const Completed whole_options(options);
  POSENC_NEED(encoding, in, out, positions, options);
  const RotateOptions cpp{.inverse = options->inverse != 0,
                          .scale = options->scale,
                          .norm = norm_of(*options),
                          .slots = from_c(options->slots),
                          .threads = from_c(options->threads)};
  return with_encoding(
      *encoding, [&](detail::RotaryArgument e) { return verb(e, from_c(*positions), from_c(*in), from_c(*out), cpp); });
}

template <class Verb>
posenc_status with_rotate_qk_arguments(const posenc_rotary_encoding* encoding, const posenc_positions* positions,
                                       const posenc_view* q_in, const posenc_view* q_out, const posenc_view* k_in,
                                       const posenc_view* k_out, const posenc_rotate_options* q_options,
                                       const posenc_rotate_options* k_options, const Verb& verb) {
  const Completed whole_encoding(encoding);
  const Completed whole_q_options(q_options);
  const Completed whole_k_options(k_options);
  POSENC_NEED(encoding, q_in, q_out, k_in, k_out, positions, q_options, k_options);
  if (const char* fault = disagreement(*q_options, *k_options)) return refuse_argument("k_options", fault);
  return with_encoding(*encoding, [&](detail::RotaryArgument e) {
    return verb(e, from_c(*positions), operand_of(*q_in, *q_out, *q_options), operand_of(*k_in, *k_out, *k_options),
                RotateQkOptions{.inverse = q_options->inverse != 0, .threads = from_c(q_options->threads)});
  });
}

auto plan_maker(posenc_rotate_plan** plan) {
  return [plan](const auto&... arguments) {
    return detail::or_out_of_memory([&] { return hand_over(RotatePlan::create(arguments...), plan); });
  };
}

RotateBuffers from_c(const posenc_rotate_buffers& buffers) {
  return {.in = buffers.in, .out = buffers.out, .gain = buffers.gain};
}

}  // namespace
}  // namespace posenc::c

using namespace posenc;
using namespace posenc::c;

posenc_view posenc_make_view(const void* data, int32_t type, int32_t rank, const int64_t* shape,
                             const int64_t* strides) {
  const Dims sizes(shape, shape ? rank : 0);
  const auto element = static_cast<DType>(type);
  return std::bit_cast<posenc_view>(strides ? View(data, element, sizes, {strides, rank}) : View(data, element, sizes));
}

posenc_view posenc_heads_first(posenc_view heads) { return std::bit_cast<posenc_view>(heads_first(from_c(heads))); }

posenc_positions(posenc_starting_at)(int64_t first) { return {POSENC_POSITIONS_STARTING_AT, first, {}}; }
posenc_positions(posenc_constant)(int64_t position) { return {POSENC_POSITIONS_CONSTANT, position, {}}; }
posenc_positions posenc_starting_at_real(double first) {
  return real_positions(POSENC_POSITIONS_STARTING_AT_REAL, first);
}
posenc_positions posenc_constant_real(double position) {
  return real_positions(POSENC_POSITIONS_CONSTANT_REAL, position);
}
posenc_positions posenc_positions_of(posenc_view values) { return {POSENC_POSITIONS_OF, 0, values}; }
posenc_positions posenc_positions_axes(posenc_view values) { return {POSENC_POSITIONS_AXES, 0, values}; }

posenc_status posenc_fill_sinusoid_table(const posenc_sinusoid* sinusoid, const posenc_positions* positions,
                                         const posenc_view* out, const posenc_table_options* options) {
  const Completed whole_options(options);
  POSENC_NEED(sinusoid, out, positions, options);
  return to_c(fill_table(sinusoid->value, from_c(*positions), from_c(*out), {.threads = from_c(options->threads)}));
}

posenc_status posenc_fill_rotary_table(const posenc_rotary* rotary, const posenc_positions* positions,
                                       const posenc_view* cos, const posenc_view* sin,
                                       const posenc_table_options* options) {
  const Completed whole_options(options);
  POSENC_NEED(rotary, cos, sin, positions, options);
  return to_c(
      fill_table(rotary->value, from_c(*positions), from_c(*cos), from_c(*sin), {.threads = from_c(options->threads)}));
}

posenc_status posenc_encode(const posenc_row_encoding* encoding, const posenc_positions* positions,
                            const posenc_view* in, const posenc_view* out, const posenc_encode_options* options) {
  const Completed whole_encoding(encoding);
  const Completed whole_options(options);
  POSENC_NEED(encoding, in, out, positions, options);
  const EncodeOptions cpp{.combine = static_cast<Combine>(options->combine),
                          .scale = options->scale,
                          .dropout = from_c(options->dropout),
                          .threads = from_c(options->threads)};
  return with_encoding(
      *encoding, [&](detail::RowArgument e) { return encode(e, from_c(*positions), from_c(*in), from_c(*out), cpp); });
}

posenc_status posenc_embed(const posenc_row_encoding* encoding, const posenc_positions* positions,
                           const posenc_view* weights, const posenc_view* ids, const posenc_view* out,
                           const posenc_embed_options* options) {
  const Completed whole_encoding(encoding);
  const Completed whole_options(options);
  POSENC_NEED(encoding, weights, ids, out, positions, options);
  const posenc_embed_options& o = *options;
  const EmbedOptions cpp{.combine = static_cast<Combine>(o.combine),
                         .scale = o.scale,
                         .row_scales = from_c(o.row_scales),
                         .types = {.table = from_c(o.type_table), .ids = from_c(o.type_ids)},
                         .padding_id = o.has_padding_id != 0 ? std::optional(o.padding_id) : std::nullopt,
                         .norm = layer_norm_of(o),
                         .learned = {.frequencies = from_c(o.frequencies), .phases = from_c(o.phases)},
                         .dropout = from_c(o.dropout),
                         .threads = from_c(o.threads)};
  return with_encoding(*encoding, [&](detail::RowArgument e) {
    return embed(e, from_c(*positions), from_c(*weights), from_c(*ids), from_c(*out), cpp);
  });
}

posenc_status posenc_rotate(const posenc_rotary_encoding* encoding, const posenc_positions* positions,
                            const posenc_view* in, const posenc_view* out, const posenc_rotate_options* options) {
  return with_rotate_arguments(encoding, positions, in, out, options,
                               [](const auto&... all) { return rotate(all...); });
}

posenc_status posenc_rotate_qk(const posenc_rotary_encoding* encoding, const posenc_positions* positions,
                               const posenc_view* q_in, const posenc_view* q_out, const posenc_view* k_in,
                               const posenc_view* k_out, const posenc_rotate_options* q_options,
                               const posenc_rotate_options* k_options) {
  return with_rotate_qk_arguments(encoding, positions, q_in, q_out, k_in, k_out, q_options, k_options,
                                  [](const auto&... all) { return rotate_qk(all...); });
}

posenc_status posenc_rotate_plan_create(const posenc_rotary_encoding* encoding, const posenc_positions* positions,
                                        const posenc_view* in, const posenc_view* out,
                                        const posenc_rotate_options* options, posenc_rotate_plan** plan) {
  POSENC_NEED(plan);
  return with_rotate_arguments(encoding, positions, in, out, options, plan_maker(plan));
}

posenc_status posenc_rotate_qk_plan_create(const posenc_rotary_encoding* encoding, const posenc_positions* positions,
                                           const posenc_view* q_in, const posenc_view* q_out, const posenc_view* k_in,
                                           const posenc_view* k_out, const posenc_rotate_options* q_options,
                                           const posenc_rotate_options* k_options, posenc_rotate_plan** plan) {
  POSENC_NEED(plan);
  return with_rotate_qk_arguments(encoding, positions, q_in, q_out, k_in, k_out, q_options, k_options,
                                  plan_maker(plan));
}

posenc_status posenc_rotate_plan_run(const posenc_rotate_plan* plan, const posenc_rotate_buffers* q,
                                     const posenc_rotate_buffers* k, const posenc_threads* threads) {
  POSENC_NEED(plan, q);
  if (const char* fault = threads ? fault_in(*threads) : nullptr) return refuse_argument("the call", fault);
  const Threads who = threads ? from_c(*threads) : Threads();
  return to_c(k ? plan->value.run(from_c(*q), from_c(*k), who) : plan->value.run(from_c(*q), who));
}

void posenc_rotate_plan_destroy(posenc_rotate_plan* plan) { delete plan; }

posenc_status posenc_store(const posenc_view* in, const posenc_view* out, const posenc_store_options* options) {
  const Completed whole_options(options);
  POSENC_NEED(in, out, options);
  return to_c(store(from_c(*in), from_c(*out),
                    {.scale = options->scale,
                     .norm = norm_of(*options),
                     .slots = from_c(options->slots),
                     .threads = from_c(options->threads)}));
}

posenc_status posenc_shift_sinusoid(const posenc_sinusoid* sinusoid, const posenc_positions* distances,
                                    const posenc_view* in, const posenc_view* out,
                                    const posenc_shift_options* options) {
  const Completed whole_options(options);
  POSENC_NEED(sinusoid, in, out, distances, options);
  return to_c(shift(sinusoid->value, from_c(*distances), from_c(*in), from_c(*out), from_c(*options)));
}

posenc_status posenc_shift_rotary(const posenc_rotary* rotary, const posenc_positions* distances, const posenc_view* in,
                                  const posenc_view* out, const posenc_shift_options* options) {
  const Completed whole_options(options);
  POSENC_NEED(rotary, in, out, distances, options);
  return to_c(shift(rotary->value, from_c(*distances), from_c(*in), from_c(*out), from_c(*options)));
}

posenc_status posenc_locate(const posenc_sinusoid* sinusoid, const posenc_view* rows, const posenc_view* found,
                            const posenc_locate_options* options) {
  const Completed whole_options(options);
  POSENC_NEED(sinusoid, rows, found, options);
  return to_c(locate(
      sinusoid->value, from_c(*rows), from_c(*found),
      {.limit = options->limit, .confidence = from_c(options->confidence), .threads = from_c(options->threads)}));
}

posenc_status posenc_reorder(const posenc_view* positions, const posenc_view* in, const posenc_view* out,
                             const posenc_view* workspace, posenc_reorder_report* report) {
  POSENC_NEED(positions, in, out, workspace);
  ReorderReport found;
  const Status status = reorder(from_c(*positions), from_c(*in), from_c(*out), from_c(*workspace), &found);
  if (status.ok() && report != nullptr)
    *report = {.duplicates = found.duplicates, .gaps = found.gaps, .unplaced = found.unplaced};
  return to_c(status);
}
