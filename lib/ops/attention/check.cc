#include "ops/attention/check.h"

#include <cmath>

#include "ops/attention/workspace.h"

namespace posenc::detail {
namespace {

bool read_values_and_out(Status& status, const View& values, const View& out, Attention& call) {
  const Tensor& v = call.values;
  const Tensor& k = call.keys;
  const Tensor& q = call.queries;
  return within_channel_limit(status, k) && require(status, k.width() > 0, "head_dim", 0, "at least 1") &&
         read(status, "values", values, kCachedHeads, call.values) && has_size(status, v, 0, "sequences", k.shape[0]) &&
         has_size(status, v, 1, "tokens", k.shape[1]) && has_size(status, v, 2, "heads", k.shape[2]) &&
         within_channel_limit(status, v, kMaxValueChannels) && read(status, "out", out, kHeads, call.out) &&
         has_size(status, call.out, 0, "sequences", q.shape[0]) &&
         has_size(status, call.out, 1, "queries", q.shape[1]) && has_size(status, call.out, 2, "heads", q.shape[2]) &&
         has_width(status, call.out, v.width()) && writable(status, call.out) && in_place_or_apart(status, call.out, q);
}

// With no encoding, positions only say which keys a query sees, so they may have any axes.
PositionRule rule_for_any(const Positions& positions) {
  const bool has_axes = positions.kind() == Positions::Kind::axes;
  return PositionRule::computed(has_axes ? std::clamp<int64_t>(positions.values().shape[0], 1, kMaxAxes) : 1);
}

bool read_encoding_and_positions(Status& status, AttendArgument encoding, const Positions& query_positions,
                                 const Positions& key_positions, Attention& call) {
  const Tensor& q = call.queries;
  const Tensor& k = call.keys;
  Series& of_queries = call.transform.positions;
  const auto read_with = [&](const PositionRule& query_rule, PositionRule key_rule) {
    key_rule.lengths = call.lengths.values.empty() ? nullptr : &call.lengths;
    return read_positions(status, "query_positions", query_positions, q.shape[0], q.shape[1], query_rule, of_queries) &&
           read_positions(status, "key_positions", key_positions, k.shape[0], k.shape[1], key_rule,
                          call.phases.positions);
  };
  call.bias = encoding.bias ? &encoding.bias->data() : nullptr;
  if (PositionRule rule; encoding.rotation)
    return read_encoding(status, *encoding.rotation, k, call.head, call.phases, rule) && read_with(rule, rule);
  set_no_rotation(k, call.head, call.phases);
  if (call.bias == nullptr) return read_with(rule_for_any(query_positions), rule_for_any(key_positions));
  return has_size(status, q, 2, "heads", call.bias->heads) && read_with(kBiasPositions, kBiasPositions);
}

// The defaults are the model's.
bool read_scalars(Status& status, AttendArgument encoding, const AttendOptions& options, Attention& call) {
  const RotaryData* rotary =
      encoding.rotation && encoding.rotation->rotary ? &encoding.rotation->rotary->data() : nullptr;
  const T5Spec* t5 = call.bias ? std::get_if<T5Spec>(&call.bias->spec) : nullptr;
  const double usual = (rotary ? rotary->spec.softmax_factor : 1) / std::sqrt(static_cast<double>(call.keys.width()));
  call.transform.scale = options.scale.value_or(t5 ? 1.0F : static_cast<float>(usual));
  const QueryScale by_position = options.query_scale.value_or(rotary ? rotary->spec.query_scale : QueryScale());
  call.transform.by_position = by_position;
  call.causal = options.causal.value_or(!t5 || !t5->bidirectional);
  call.by_cache_order = call.transform.positions.axes() > 1 || call.phases.positions.axes() > 1;
  if (rotary != nullptr && !rotary->steps.empty()) call.steps = rotary->steps[0].floats;
  call.window = options.window;
  call.soft_cap = options.soft_cap;
  return require_finite(status, "scale", call.transform.scale) &&
         require_finite(status, "query_scale.beta", by_position.beta) &&
         require(status, by_position.beta == 0 || by_position.period > 0, "query_scale.period", by_position.period,
                 "positive") &&
         require(status, options.window >= 0, "window", options.window, "positive, or 0 for none") &&
         require(status, std::isfinite(options.soft_cap) && options.soft_cap >= 0, "soft_cap", options.soft_cap,
                 "finite and positive, or 0 for none");
}

bool read_lengths(Status& status, const View& lengths, Attention& call) {
  call.lengths.set_run(0, 0);
  return !lengths.given() || read_indices(status, "lengths", lengths, 1, call.keys.shape[0], {0, call.keys.shape[1]},
                                          call.lengths, {kIntegers, 1, 1, "[batch]"}, "sequences");
}

bool read_mask_view(Status& status, const View& view, Attention& call) {
  // Two dimensions are queries and keys to some engines, and sequences and keys to others.
  const int least_rank = view.rank == 1 ? 1 : 3;
  const Form form{kValues, least_rank, 4, "[batch, queries, heads, keys], [queries, heads, keys] or [keys]"};
  const Tensor& mask = call.mask;
  const auto fits = [&](int d, const char* unit) {
    return mask.shape[d] == 1 || has_size(status, mask, d, unit, call.out.shape[d]);
  };
  return read_optional(status, "mask", view, form, call.mask) &&
         (!view.given() || (fits(0, "sequences") && fits(1, "queries") && fits(2, "heads") &&
                            has_size(status, mask, 3, "keys", call.keys.shape[1])));
}

// In the cache's order the queries are its last keys, which would be wrong if the mask hid padding at the end.
bool knows_where_queries_stand(Status& status, const Attention& call) {
  const bool order_matters = call.window != 0 || (call.causal && call.queries.shape[1] > 1);
  return !call.by_cache_order || !order_matters || call.mask.empty() || !call.lengths.values.empty() ||
         refuse(status, StatusCode::invalid_argument,
                "positions of several axes beside a mask need lengths, to say where in the cache the queries stand");
}

bool read_sinks(Status& status, const View& view, Attention& call) {
  return read_optional(status, "sinks", view, {kValues, 1, 1, "[heads]"}, call.sinks) &&
         (!view.given() || has_size(status, call.sinks, 3, "heads", call.out.shape[2]));
}

bool apart_from_inputs(Status& status, const Tensor& written, const Attention& call) {
  return apart_from_all(status, written, call.keys, call.values, call.transform.positions.values, call.lengths.values,
                        call.mask, call.sinks) &&
         call.phases.apart_from(status, written);
}

bool read_workspace(Status& status, const View& view, Attention& call) {
  if (!read_optional(status, "workspace", view, {bit(DType::i8), 1, 1, "[bytes]"}, call.workspace)) return false;
  if (!view.given()) return true;
  const int64_t needed = Workspace::bytes(call.out, call.keys.shape[1]);
  if (call.workspace.width() < needed) {
    return refuse(status, StatusCode::invalid_argument,
                  "workspace has %" PRId64 " bytes; it must have at least %" PRId64, call.workspace.width(), needed);
  }
  return apart_from_inputs(status, call.workspace, call) &&
         apart_from_all(status, call.workspace, call.queries, call.out);
}

}  // namespace

bool check_attend(Status& status, AttendArgument encoding, const Positions& query_positions,
                  const Positions& key_positions, const View& queries, const View& keys, const View& values,
                  const View& out, const AttendOptions& options, Attention& call) {
  return read_queries_and_keys(status, queries, keys, options.threads, call) &&
         read_values_and_out(status, values, out, call) && read_lengths(status, options.lengths, call) &&
         read_encoding_and_positions(status, encoding, query_positions, key_positions, call) &&
         read_scalars(status, encoding, options, call) && read_mask_view(status, options.mask, call) &&
         knows_where_queries_stand(status, call) && read_sinks(status, options.sinks, call) &&
         apart_from_inputs(status, call.out, call) && read_workspace(status, options.workspace, call);
}

}  // namespace posenc::detail
