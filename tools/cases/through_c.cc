#include "cases/through_c.h"

#include <algorithm>
#include <stdexcept>

namespace posenc::cases {
namespace {

template <class Enum>
int32_t number(Enum value) {
  return static_cast<int32_t>(value);
}

template <class T>
const T* or_null(const std::vector<T>& list) {
  return list.empty() ? nullptr : list.data();
}

void must(const posenc_status& status) {
  if (status.code != POSENC_OK) throw std::invalid_argument(status.message);
}

posenc_view to_c(const View& view) {
  return posenc_make_view(view.data, number(view.type), view.rank, view.shape, view.strides);
}
posenc_dropout to_c(const Dropout& d) { return {d.p, d.seed, d.sequence_offset, d.token_offset, d.channel_offset}; }

posenc_positions to_c(const Positions& positions) {
  const double first = static_cast<double>(positions.first()) + positions.fraction();
  switch (positions.kind()) {
    case Positions::Kind::starting_at:
      return positions.first_is_real() ? posenc_starting_at(first) : posenc_starting_at(positions.first());
    case Positions::Kind::constant:
      return positions.first_is_real() ? posenc_constant(first) : posenc_constant(positions.first());
    case Positions::Kind::of: return posenc_positions_of(to_c(positions.values()));
    default: return posenc_positions_axes(to_c(positions.values()));
  }
}

std::shared_ptr<posenc_sinusoid> to_c(const SinusoidSpec& s) {
  posenc_sinusoid_spec c{sizeof c,
                         s.dim,
                         s.base,
                         number(s.layout),
                         s.denominator,
                         s.first_index,
                         s.scale,
                         number(s.pad_odd),
                         s.offset,
                         number(s.zero_position.has_value()),
                         s.zero_position.value_or(0),
                         0,
                         {},
                         {}};
  for (const GridBlock& block : s.grid) {
    c.grid_axes[c.grid_count] = block.axis;
    c.grid_dims[c.grid_count++] = block.dim;
  }
  posenc_sinusoid* handle = nullptr;
  must(posenc_sinusoid_create(&c, &handle));
  return {handle, posenc_sinusoid_destroy};
}

std::shared_ptr<posenc_rotary> to_c(const RotarySpec& r) {
  const Scaling& s = r.scaling;
  posenc_rotary_spec c{sizeof c,
                       r.head_dim,
                       r.rotary_dim,
                       r.base,
                       number(r.pairing),
                       number(r.span),
                       r.block_dim,
                       number(s.schedule),
                       s.factor,
                       s.original_length,
                       s.length,
                       s.attention_factor,
                       s.beta_fast,
                       s.beta_slow,
                       number(s.truncate),
                       s.mscale,
                       s.mscale_all_dim,
                       s.low_freq_factor,
                       s.high_freq_factor,
                       s.fraction,
                       or_null(s.short_factors),
                       or_null(s.long_factors),
                       or_null(r.frequencies),
                       or_null(r.divisors),
                       or_null(r.axes.pair_axes),
                       number(r.axes.layout),
                       std::ssize(r.axes.sections),
                       {},
                       number(r.reversed),
                       r.softmax_factor,
                       {r.query_scale.beta, r.query_scale.period, r.query_scale.offset},
                       {}};
  std::copy(r.axes.sections.begin(), r.axes.sections.end(), c.sections);
  posenc_rotary* handle = nullptr;
  must(posenc_rotary_create(&c, &handle));
  return {handle, posenc_rotary_destroy};
}

std::shared_ptr<posenc_bias> to_c(const RelativeBias& bias) {
  posenc_bias* handle = nullptr;
  const auto spec = bias.spec();
  if (const auto* t5 = std::get_if<T5Spec>(&spec)) {
    const posenc_view table = to_c(t5->table);
    must(posenc_t5_bias_create(&table, t5->max_distance, number(t5->bidirectional), &handle));
  } else {
    const auto& alibi = std::get<AlibiSpec>(spec);
    must(posenc_alibi_create(alibi.heads, alibi.max_bias, alibi.scale, &handle));
  }
  return {handle, posenc_bias_destroy};
}

posenc_attend_options to_c(const AttendOptions& o, posenc_threads threads) {
  const auto [beta, period, offset] = o.query_scale.value_or(QueryScale());
  return {.size = sizeof(posenc_attend_options),
          .has_scale = number(o.scale.has_value()),
          .scale = o.scale.value_or(0),
          .has_query_scale = number(o.query_scale.has_value()),
          .query_scale = {beta, period, offset},
          .causal = o.causal ? number(*o.causal) : POSENC_UNSET,
          .window = o.window,
          .lengths = to_c(o.lengths),
          .mask = to_c(o.mask),
          .soft_cap = o.soft_cap,
          .sinks = to_c(o.sinks),
          .workspace = to_c(o.workspace),
          .threads = threads};
}

posenc_rotate_options to_c(const RotateOptions& o, posenc_threads threads) {
  const RmsNorm norm = o.norm.value_or(RmsNorm());
  return {sizeof(posenc_rotate_options),
          number(o.inverse),
          o.scale,
          o.norm ? POSENC_NORM_BEFORE + number(norm.order) : POSENC_NORM_NONE,
          norm.epsilon,
          norm.gain_offset,
          to_c(norm.gain),
          to_c(o.slots),
          threads};
}

posenc_embed_options to_c(const EmbedOptions& o, posenc_threads threads) {
  const LayerNorm norm = o.norm.value_or(LayerNorm());
  return {sizeof(posenc_embed_options),
          number(o.combine),
          o.scale,
          to_c(o.row_scales),
          to_c(o.types.table),
          to_c(o.types.ids),
          number(o.padding_id.has_value()),
          o.padding_id.value_or(0),
          number(o.norm.has_value()),
          norm.epsilon,
          to_c(norm.gain),
          to_c(norm.bias),
          to_c(o.learned.frequencies),
          to_c(o.learned.phases),
          to_c(o.dropout),
          threads};
}

posenc_rotary_encoding to_c(const CosSinTable& table, const posenc_rotary* rotary) {
  posenc_rotary_encoding encoding;
  posenc_rotary_encoding_init(&encoding, rotary);
  if (rotary != nullptr) return encoding;
  return {sizeof encoding, nullptr, to_c(table.cos), to_c(table.sin), number(table.pairing), number(table.span)};
}

posenc_resize_spec to_c(const ResizeSpec& s) {
  return {.size = sizeof(posenc_resize_spec),
          .filter = number(s.filter),
          .align_corners = number(s.align_corners),
          .antialias = number(s.antialias),
          .merge = s.merge,
          .leading_tokens = s.leading_tokens};
}

posenc_patch_grid to_c(const PatchGrid& grid) { return {grid.frames, grid.rows, grid.columns}; }
posenc_threads to_c(Threads threads) { return {number(threads.kind()), threads.index(), threads.count()}; }
posenc_rotate_buffers to_c(const RotateBuffers& buffers) { return {buffers.in, buffers.out, buffers.gain}; }

}  // namespace

std::function<posenc_status()> through_c(const Call& call, Threads threads) {
  const auto sinusoid = call.sinusoid ? to_c(call.sinusoid->spec()) : nullptr;
  const auto rotary = call.rotary ? to_c(call.rotary->spec()) : nullptr;
  const PositionTable table = call.table.value_or(PositionTable());
  const posenc_row_encoding rows{sizeof rows, sinusoid.get(), to_c(table.rows), table.offset,
                                 number(!sinusoid && !call.table)};
  const posenc_rotary_encoding turns = to_c(call.cos_sin, rotary.get());
  const posenc_positions at = to_c(call.positions);
  const posenc_view in = to_c(call.first.in);
  const posenc_view out = to_c(call.first.out);
  const posenc_view in2 = to_c(call.second.in);
  const posenc_view out2 = to_c(call.second.out);

  const posenc_threads who = to_c(threads);
  const posenc_table_options tabled{sizeof tabled, who};
  const posenc_embed_options embedded = to_c(call.options, who);
  const posenc_encode_options encoded{sizeof encoded, embedded.combine, embedded.scale, embedded.dropout, who};
  const posenc_shift_options shifted{sizeof shifted, embedded.combine, embedded.frequencies, in2, who};
  const posenc_rotate_options q = to_c(call.rotate_options(call.first), who);
  const posenc_rotate_options k = to_c(call.rotate_options(call.second), who);
  const posenc_store_options stored{sizeof stored,      q.scale,     q.norm,  q.norm_epsilon,
                                    q.norm_gain_offset, q.norm_gain, q.slots, who};
  const posenc_scores_options scored{sizeof scored, call.first.scale, who};
  const posenc_locate_options located{sizeof located, call.limit, out2, who};
  const auto bias = call.bias ? to_c(*call.bias) : nullptr;
  const posenc_positions now = to_c(call.query_positions);
  const posenc_view values = to_c(call.values);
  const posenc_add_bias_options biased{sizeof biased, who};
  const posenc_attend_options attended = to_c(call.attention, who);
  const posenc_resize_spec resize = to_c(call.resize);
  const posenc_patch_grid from = to_c(call.from);
  const posenc_patch_grid to = to_c(call.to);
  const posenc_resize_options resized{sizeof resized, who};
  const bool rotates = call.attend_encoding().rotation.has_value();

  return [=, verb = call.verb] {
    const posenc_attend_encoding any{sizeof any, rotates ? &turns : nullptr, bias.get(), number(!rotates && !bias)};
    switch (verb) {
      case Verb::sinusoid_table: return posenc_fill_sinusoid_table(sinusoid.get(), &at, &out, &tabled);
      case Verb::rotary_table: return posenc_fill_rotary_table(rotary.get(), &at, &out, &out2, &tabled);
      case Verb::encode: return posenc_encode(&rows, &at, &in, &out, &encoded);
      case Verb::embed: return posenc_embed(&rows, &at, &in, &in2, &out, &embedded);
      case Verb::shift_sinusoid: return posenc_shift_sinusoid(sinusoid.get(), &at, &in, &out, &shifted);
      case Verb::rotate: return posenc_rotate(&turns, &at, &in, &out, &q);
      case Verb::rotate_qk: return posenc_rotate_qk(&turns, &at, &in, &out, &in2, &out2, &q, &k);
      case Verb::store: return posenc_store(&in, &out, &stored);
      case Verb::shift_rotary: return posenc_shift_rotary(rotary.get(), &at, &in, &out, &shifted);
      case Verb::scores: return posenc_scores(&turns, &at, &in, &in2, &out, &scored);
      case Verb::add_bias: return posenc_add_bias(bias.get(), &now, &at, &in, &out, &biased);
      case Verb::attend: return posenc_attend(&any, &now, &at, &in, &in2, &values, &out, &attended);
      case Verb::resize_grid: return posenc_resize_grid(&resize, &from, &to, &in, &out, &resized);
      default: return posenc_locate(sinusoid.get(), &in, &out, &located);
    }
  };
}

std::function<posenc_status()> planned_through_c(const Call& call, Threads threads) {
  const auto rotary = call.rotary ? to_c(call.rotary->spec()) : nullptr;
  const posenc_rotary_encoding turns = to_c(call.cos_sin, rotary.get());
  const posenc_positions at = to_c(call.positions);
  const posenc_view views[] = {to_c(call.first.in), to_c(call.first.out), to_c(call.second.in), to_c(call.second.out)};
  const posenc_rotate_options q = to_c(call.rotate_options(call.first), to_c(Threads()));
  const posenc_rotate_options k = to_c(call.rotate_options(call.second), to_c(Threads()));
  const bool both = call.verb == Verb::rotate_qk;
  posenc_rotate_plan* made = nullptr;
  must(both ? posenc_rotate_qk_plan_create(&turns, &at, &views[0], &views[1], &views[2], &views[3], &q, &k, &made)
            : posenc_rotate_plan_create(&turns, &at, &views[0], &views[1], &q, &made));
  return [plan = std::shared_ptr<posenc_rotate_plan>(made, posenc_rotate_plan_destroy), both, who = to_c(threads),
          first = to_c(buffers_of(call.first)), second = to_c(buffers_of(call.second))] {
    return posenc_rotate_plan_run(plan.get(), &first, both ? &second : nullptr, &who);
  };
}

}  // namespace posenc::cases
