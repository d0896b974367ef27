// The C interface: relative biases, scores and attention.

#include "adapters/c_arguments.h"

using namespace posenc;
using namespace posenc::c;

posenc_status posenc_alibi_create(int64_t heads, double max_bias, double scale, posenc_bias** bias) {
  POSENC_NEED(bias);
  return to_c(detail::or_out_of_memory(
      [&] { return hand_over(Alibi::create({.heads = heads, .max_bias = max_bias, .scale = scale}), bias); }));
}

posenc_status posenc_t5_bias_create(const posenc_view* table, int64_t max_distance, int32_t bidirectional,
                                    posenc_bias** bias) {
  POSENC_NEED(table, bias);
  const T5Spec spec{.table = from_c(*table), .max_distance = max_distance, .bidirectional = bidirectional != 0};
  return to_c(detail::or_out_of_memory([&] { return hand_over(T5Bias::create(spec), bias); }));
}

void posenc_bias_destroy(posenc_bias* bias) { delete bias; }

posenc_status posenc_add_bias(const posenc_bias* bias, const posenc_positions* query_positions,
                              const posenc_positions* key_positions, const posenc_view* in, const posenc_view* out,
                              const posenc_add_bias_options* options) {
  const Completed whole_options(options);
  POSENC_NEED(bias, in, out, query_positions, key_positions, options);
  return to_c(add_bias(bias->value, from_c(*query_positions), from_c(*key_positions), from_c(*in), from_c(*out),
                       {.threads = from_c(options->threads)}));
}

posenc_status posenc_scores(const posenc_rotary_encoding* encoding, const posenc_positions* key_positions,
                            const posenc_view* queries, const posenc_view* keys, const posenc_view* out,
                            const posenc_scores_options* options) {
  const Completed whole_encoding(encoding);
  const Completed whole_options(options);
  POSENC_NEED(encoding, queries, keys, out, key_positions, options);
  return with_encoding(*encoding, [&](detail::RotaryArgument e) {
    return scores(e, from_c(*key_positions), from_c(*queries), from_c(*keys), from_c(*out),
                  {.scale = options->scale, .threads = from_c(options->threads)});
  });
}

posenc_status posenc_attend(const posenc_attend_encoding* encoding, const posenc_positions* query_positions,
                            const posenc_positions* key_positions, const posenc_view* queries, const posenc_view* keys,
                            const posenc_view* values, const posenc_view* out, const posenc_attend_options* options) {
  const Completed whole_encoding(encoding);
  const Completed whole_options(options);
  POSENC_NEED(encoding, queries, keys, values, out, query_positions, key_positions, options);
  const AttendOptions cpp{
      .scale = options->has_scale != 0 ? std::optional(options->scale) : std::nullopt,
      .query_scale = options->has_query_scale != 0 ? std::optional(from_c(options->query_scale)) : std::nullopt,
      .causal = options->causal != POSENC_UNSET ? std::optional(options->causal != 0) : std::nullopt,
      .window = options->window,
      .lengths = from_c(options->lengths),
      .mask = from_c(options->mask),
      .soft_cap = options->soft_cap,
      .sinks = from_c(options->sinks),
      .workspace = from_c(options->workspace),
      .threads = from_c(options->threads)};
  // One call for every encoding, since attend() leaves little stack for temporaries.
  detail::AttendArgument any = encoding->bias ? encoding->bias->value : detail::AttendArgument(std::nullopt);
  const posenc_rotary_encoding* rotary = encoding->rotary;
  CosSinTable table;
  if (rotary != nullptr) {
    const Completed whole_rotary(rotary);
    POSENC_NEED(rotary);
    table = table_of(*rotary);
    any = rotary->rotary ? rotary->rotary->value : detail::AttendArgument(table);
  }
  return to_c(attend(any, from_c(*query_positions), from_c(*key_positions), from_c(*queries), from_c(*keys),
                     from_c(*values), from_c(*out), cpp));
}

int64_t posenc_attend_workspace_bytes(const posenc_view* out, int64_t keys) {
  return out ? attend_workspace_bytes(from_c(*out), keys) : -1;
}
