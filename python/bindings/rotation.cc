// The verbs on heads: rotation, cache writes, scores and attention.

#include <nanobind/stl/pair.h>

#include "bindings/records.h"

namespace posenc::python {
namespace {

// The library's structs of these names, with arrays for views.
struct BorrowedPhasors {
  Array cos;
  Array sin;
  Pairing pairing = Pairing::half;
  Span span = Span::leading;
};
struct HeadNorm {
  MaybeArray gain;
  float epsilon = RmsNorm().epsilon;
  float gain_offset = 0;
  NormOrder order = NormOrder::before_rotation;
};

using Rotation = std::variant<Rotary, BorrowedPhasors>;
using MaybeNorm = std::optional<HeadNorm>;

// An encoding is cheap to copy.
Rotary borrow(Call& /*call*/, const Rotary& rotary) { return rotary; }
RelativeBias borrow(Call& /*call*/, const RelativeBias& bias) { return bias; }

CosSinTable borrow(Call& call, const BorrowedPhasors& table) {
  return {
      .cos = call.in("cos", table.cos), .sin = call.in("sin", table.sin), .pairing = table.pairing, .span = table.span};
}

RotaryEncoding borrow_either(Call& call, const Rotation& rotation) {
  return std::visit([&](const auto& each) -> RotaryEncoding { return borrow(call, each); }, rotation);
}

struct OperandNames {
  const char* in;
  const char* out;
};

RotateOperand operand(Call& call, OperandNames names, const Array& x, MaybeArray& out, float scale,
                      const MaybeNorm& norm, const MaybeArray& slots) {
  if (slots && !out) throw nb::value_error("with slots, give the cache as the output");
  const View in = call.in(names.in, x);
  RotateOperand made{.in = call.heads(in),
                     .out = call.heads(call.out(names.out, out, x, in)),
                     .scale = scale,
                     .slots = call.in("slots", slots)};
  if (norm)
    made.norm = {.gain = call.in("gain", norm->gain),
                 .epsilon = norm->epsilon,
                 .gain_offset = norm->gain_offset,
                 .order = norm->order};
  return made;
}

// The queries' shape, with another last dimension.
Dims with_width(const View& queries, int64_t width) {
  Dims shape(queries.shape, queries.rank);
  shape.values[shape.rank - 1] = width;
  return shape;
}

int64_t tokens_of(const View& heads) { return heads.shape[std::max(heads.rank - 3, 0)]; }

// It lets threads split the keys. A call that would need more has enough queries to split those.
MutableView workspace_for(const View& out, int64_t keys) {
  constexpr int64_t kMostBytes = 8 << 20;
  thread_local std::vector<int8_t> bytes;
  const int64_t needed = attend_workspace_bytes(out, keys);
  if (needed <= 0 || needed > kMostBytes) return {};
  if (needed > std::ssize(bytes)) bytes.resize(static_cast<size_t>(needed));
  return view(bytes.data(), {needed});
}

void bind_rotations(nb::module_& module) {
  module.def(
      "rotate",
      [](const Rotation& rotation, const Array& positions, const Array& x, MaybeArray out, bool heads_first,
         bool inverse, float scale, const MaybeNorm& norm, const MaybeArray& slots, std::optional<int> threads) {
        Call call(threads, heads_first);
        const RotaryEncoding encoding = borrow_either(call, rotation);
        const Positions at = call.positions("positions", positions);
        const RotateOperand o = operand(call, {.in = "x", .out = "out"}, x, out, scale, norm, slots);
        const Threads team = call.threads_for(o.in);
        call.run([&] {
          return rotate(encoding, at, o.in, o.out,
                        {.inverse = inverse, .scale = scale, .norm = o.norm, .slots = o.slots, .threads = team});
        });
        return *out;
      },
      "encoding"_a, "positions"_a, "x"_a, nb::kw_only(), "out"_a = nb::none(), "heads_first"_a = false,
      "inverse"_a = false, "scale"_a = 1.0, "norm"_a = nb::none(), "slots"_a = nb::none(), "threads"_a = nb::none(),
      "Rotates x, of [batch, tokens, heads, head_dim], or with `heads_first` [batch, heads, tokens, head_dim].\n\n"
      "The batch may be left out. With `slots`, token t goes to row slots[t] of `out`, which has no batch.");

  module.def(
      "rotate_qk",
      [](const Rotation& rotation, const Array& positions, const Array& q, const Array& k, MaybeArray q_out,
         MaybeArray k_out, bool heads_first, bool inverse, float q_scale, float k_scale, const MaybeNorm& q_norm,
         const MaybeNorm& k_norm, const MaybeArray& k_slots, std::optional<int> threads) {
        Call call(threads, heads_first);
        const RotaryEncoding encoding = borrow_either(call, rotation);
        const Positions at = call.positions("positions", positions);
        const RotateOperand queries = operand(call, {.in = "q", .out = "q_out"}, q, q_out, q_scale, q_norm, {});
        const RotateOperand keys = operand(call, {.in = "k", .out = "k_out"}, k, k_out, k_scale, k_norm, k_slots);
        const Threads team = call.threads_for(queries.in);
        call.run([&] { return rotate_qk(encoding, at, queries, keys, {.inverse = inverse, .threads = team}); });
        return std::pair(*q_out, *k_out);
      },
      "encoding"_a, "positions"_a, "q"_a, "k"_a, nb::kw_only(), "q_out"_a = nb::none(), "k_out"_a = nb::none(),
      "heads_first"_a = false, "inverse"_a = false, "q_scale"_a = 1.0, "k_scale"_a = 1.0, "q_norm"_a = nb::none(),
      "k_norm"_a = nb::none(), "k_slots"_a = nb::none(), "threads"_a = nb::none(),
      "Two calls of rotate() that share their phases.");

  module.def(
      "store",
      [](const Array& x, MaybeArray out, bool heads_first, float scale, const MaybeNorm& norm, const MaybeArray& slots,
         std::optional<int> threads) {
        Call call(threads, heads_first);
        const RotateOperand o = operand(call, {.in = "x", .out = "out"}, x, out, scale, norm, slots);
        const Threads team = call.threads_for(o.in);
        call.run(
            [&] { return store(o.in, o.out, {.scale = scale, .norm = o.norm, .slots = o.slots, .threads = team}); });
        return *out;
      },
      "x"_a, nb::kw_only(), "out"_a = nb::none(), "heads_first"_a = false, "scale"_a = 1.0, "norm"_a = nb::none(),
      "slots"_a = nb::none(), "threads"_a = nb::none(),
      "rotate() without the rotation: it norms, converts or quantizes, and scatters.");

  module.def(
      "shift",
      [](const std::variant<Rotary, Sinusoid>& encoding, const Array& distances, const Array& x, MaybeArray out,
         bool heads_first, Combine combine, const MaybeArray& frequencies, const MaybeArray& ids,
         std::optional<int> threads) {
        if (heads_first && encoding.index() == 1)
          throw nb::value_error("heads_first is for a Rotary; a Sinusoid's rows have no heads");
        Call call(threads, heads_first);
        Positions by = call.positions("distances", distances);
        if (!by.values().given())
          by = by.first_is_real() ? Positions::constant(nb::cast<double>(distances)) : Positions::constant(by.first());
        const RotateOperand o = operand(call, {.in = "x", .out = "out"}, x, out, 1, {}, {});
        const ShiftOptions options{.combine = combine,
                                   .frequencies = call.in("frequencies", frequencies),
                                   .ids = call.in("ids", ids),
                                   .threads = call.threads()};
        call.run([&] {
          return std::visit([&](const auto& each) { return shift(each, by, o.in, o.out, options); }, encoding);
        });
        return *out;
      },
      "encoding"_a, "distances"_a, "x"_a, nb::kw_only(), "out"_a = nb::none(), "heads_first"_a = false,
      "combine"_a = Combine::add, "frequencies"_a = nb::none(), "ids"_a = nb::none(), "threads"_a = nb::none(),
      "Moves rotated keys, or a sinusoid's rows, to other positions. One number is the distance of every token.");
}

void bind_scores(nb::module_& module) {
  module.def(
      "scores",
      [](const Rotation& rotation, const Array& key_positions, const Array& queries, const Array& keys, MaybeArray out,
         bool heads_first, float scale, std::optional<int> threads) {
        Call call(threads, heads_first);
        const RotaryEncoding encoding = borrow_either(call, rotation);
        const Positions at = call.positions("key_positions", key_positions);
        const View q = call.in("queries", queries);
        const View k = call.heads(call.in("keys", keys));
        const MutableView result = call.heads(call.out("out", out, queries, q, with_width(q, tokens_of(k))));
        call.run([&] {
          return scores(encoding, at, call.heads(q), k, result, {.scale = scale, .threads = call.threads()});
        });
        return *out;
      },
      "encoding"_a, "key_positions"_a, "queries"_a, "keys"_a, nb::kw_only(), "out"_a = nb::none(),
      "heads_first"_a = false, "scale"_a = 1.0, "threads"_a = nb::none(),
      "scale * queries . rotate(keys), as [batch, queries, heads, keys]. The queries are already rotated.");

  module.def(
      "add_bias",
      [](const std::variant<Alibi, T5Bias>& bias, const Array& query_positions, const Array& key_positions,
         const Array& x, MaybeArray out, bool heads_first, std::optional<int> threads) {
        Call call(threads, heads_first);
        const Positions query_at = call.positions("query_positions", query_positions);
        const Positions key_at = call.positions("key_positions", key_positions);
        const RotateOperand o = operand(call, {.in = "scores", .out = "out"}, x, out, 1, {}, {});
        const auto add = [&](const RelativeBias& each) {
          return add_bias(each, query_at, key_at, o.in, o.out, {.threads = call.threads()});
        };
        call.run([&] { return std::visit(add, bias); });
        return *out;
      },
      "bias"_a, "query_positions"_a, "key_positions"_a, "scores"_a, nb::kw_only(), "out"_a = nb::none(),
      "heads_first"_a = false, "threads"_a = nb::none(),
      "scores + bias. The scores are [batch, queries, heads, keys], or with `heads_first` as PyTorch has them.");
}

void bind_attend(nb::module_& module) {
  module.def(
      "attend",
      [](const std::optional<std::variant<Rotary, BorrowedPhasors, Alibi, T5Bias>>& encoding,
         const Array& query_positions, const Array& key_positions, const Array& queries, const Array& keys,
         const Array& values, MaybeArray out, bool heads_first, std::optional<float> scale,
         const std::optional<QueryScale>& query_scale, std::optional<bool> causal, int64_t window,
         const MaybeArray& lengths, const MaybeArray& mask, float soft_cap, const MaybeArray& sinks,
         std::optional<int> threads) {
        Call call(threads, heads_first);
        const Positions query_at = call.positions("query_positions", query_positions);
        const Positions key_at = call.positions("key_positions", key_positions);
        const View q = call.in("queries", queries);
        const View k = call.heads(call.in("keys", keys));
        const View v = call.heads(call.in("values", values));
        const MutableView result = call.heads(call.out("out", out, queries, q, with_width(q, v.shape[v.rank - 1])));
        const AttendOptions options{.scale = scale,
                                    .query_scale = query_scale,
                                    .causal = causal,
                                    .window = window,
                                    .lengths = call.in("lengths", lengths),
                                    .mask = call.heads(call.in("mask", mask)),
                                    .soft_cap = soft_cap,
                                    .sinks = call.in("sinks", sinks),
                                    .workspace = workspace_for(result, tokens_of(k)),
                                    .threads = call.threads()};
        const auto run = [&](detail::AttendArgument borrowed) {
          call.run([&] { return attend(borrowed, query_at, key_at, call.heads(q), k, v, result, options); });
        };
        encoding ? std::visit([&](const auto& each) { run(borrow(call, each)); }, *encoding) : run(std::nullopt);
        return *out;
      },
      "encoding"_a.none(), "query_positions"_a, "key_positions"_a, "queries"_a, "keys"_a, "values"_a, nb::kw_only(),
      "out"_a = nb::none(), "heads_first"_a = false, "scale"_a = nb::none(), "query_scale"_a = nb::none(),
      "causal"_a = nb::none(), "window"_a = 0, "lengths"_a = nb::none(), "mask"_a = nb::none(), "soft_cap"_a = 0.0,
      "sinks"_a = nb::none(), "threads"_a = nb::none(),
      "softmax(scale * q . k + bias + mask) . v for a few queries, where neither q nor k holds a position yet.\n\n"
      "The encoding is None for keys that are already rotated. It is causal unless a T5Bias is bidirectional.");
}

}  // namespace

void bind_rotation(nb::module_& module) {
  using P = BorrowedPhasors;
  bind_record<P>(module, "CosSinTable", "Tables of [length, pairs] that the caller keeps. Position p reads row p.",
                 required("cos", &P::cos), required("sin", &P::sin), field("pairing", &P::pairing),
                 field("span", &P::span));
  bind_record<HeadNorm>(module, "RmsNorm", "x / sqrt(mean(x^2) + epsilon) * (gain_offset + gain), over each head.",
                        field("gain", &HeadNorm::gain), field("epsilon", &HeadNorm::epsilon),
                        field("gain_offset", &HeadNorm::gain_offset), field("order", &HeadNorm::order));
  bind_rotations(module);
  bind_scores(module);
  bind_attend(module);
}

}  // namespace posenc::python
