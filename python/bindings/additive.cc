// Tables, input layers, and positions back from their encodings.

#include <nanobind/stl/pair.h>

#include "bindings/records.h"

namespace posenc::python {
namespace {

// The library's structs of these names, with arrays for views.
struct BorrowedTable {
  Array rows;
  int64_t offset = 0;
};
struct Norm {
  MaybeArray gain;
  MaybeArray bias;
  float epsilon = LayerNorm().epsilon;
};

using Encoding = std::optional<std::variant<Sinusoid, BorrowedTable>>;

RowEncoding borrow(Call& call, const Encoding& encoding) {
  if (!encoding) return std::nullopt;
  if (const auto* sinusoid = std::get_if<Sinusoid>(&*encoding)) return *sinusoid;
  const auto& table = std::get<BorrowedTable>(*encoding);
  return PositionTable{.rows = call.in("rows", table.rows), .offset = table.offset};
}

// With one more dimension at the end.
Dims rows_of(const int64_t* shape, int rank, int64_t width) {
  Dims dims(shape, std::min(rank + 1, kMaxRank));
  dims.values[dims.rank - 1] = width;
  return dims;
}

// `rows` is the shape of what meets the encoding.
Dims combined_shape(Dims rows, Combine combine, const RowEncoding& encoding) {
  int64_t& width = rows.values[rows.rank - 1];
  if (combine == Combine::complex) width *= 2;
  if (combine == Combine::concat) {
    if (const auto* sinusoid = std::get_if<Sinusoid>(&encoding)) width += sinusoid->spec().dim;
    if (const auto* table = std::get_if<PositionTable>(&encoding)) width += table->rows.shape[1];
  }
  if (combine != Combine::complex_planes) return rows;
  return {2, rows.rank > 2 ? rows.values[0] : 1, rows.values[std::max(rows.rank - 2, 0)], width};
}

// A row for each position.
MutableView table_rows(Call& call, const char* name, MaybeArray& out, const Array& like, const Positions& at,
                       int64_t width) {
  const View& values = at.values();
  if (!out && !values.given())
    throw nb::value_error("with only a first position, give `out`; or give a range of positions");
  const int axes = at.kind() == Positions::Kind::axes ? 1 : 0;
  int64_t shape[kMaxRank] = {};
  std::copy(values.shape + axes, values.shape + kMaxRank, shape);
  return call.out(name, out, like, rows_of(shape, values.rank - axes, width), DType::f32);
}

void bind_tables(nb::module_& module) {
  module.def(
      "fill_table",
      [](const Sinusoid& sinusoid, const Array& positions, MaybeArray out, std::optional<int> threads) {
        Call call(threads);
        const Positions at = call.positions("positions", positions);
        const MutableView rows = table_rows(call, "out", out, positions, at, sinusoid.spec().dim);
        call.run([&] { return fill_table(sinusoid, at, rows, {.threads = call.threads()}); });
        return *out;
      },
      "sinusoid"_a, "positions"_a, nb::kw_only(), "out"_a = nb::none(), "threads"_a = nb::none(),
      "Each position's row, as [tokens, dim] or [batch, tokens, dim].");

  module.def(
      "fill_cos_sin",
      [](const Rotary& rotary, const Array& positions, MaybeArray cos, MaybeArray sin, std::optional<int> threads) {
        Call call(threads);
        const Positions at = call.positions("positions", positions);
        const MutableView cosines = table_rows(call, "cos", cos, positions, at, rotary.spec().rotary_dim / 2);
        const MutableView sines = call.out("sin", sin, *cos, cosines);
        call.run([&] { return fill_table(rotary, at, cosines, sines, {.threads = call.threads()}); });
        return std::pair(*cos, *sin);
      },
      "rotary"_a, "positions"_a, nb::kw_only(), "cos"_a = nb::none(), "sin"_a = nb::none(), "threads"_a = nb::none(),
      "The magnitude times cos and times sin, each as [tokens, pairs] or [batch, tokens, pairs].");
}

void bind_input_layers(nb::module_& module) {
  module.def(
      "encode",
      [](const Encoding& encoding, const Array& positions, const Array& x, MaybeArray out, Combine combine, float scale,
         const std::optional<Dropout>& dropout, std::optional<int> threads) {
        Call call(threads);
        const RowEncoding rows = borrow(call, encoding);
        const Positions at = call.positions("positions", positions);
        const View in = call.in("x", x);
        const MutableView result = call.out("out", out, x, in, combined_shape({in.shape, in.rank}, combine, rows));
        const Threads team = call.threads_for(in);
        call.run([&] {
          return encode(rows, at, in, result,
                        {.combine = combine, .scale = scale, .dropout = dropout.value_or(Dropout()), .threads = team});
        });
        return *out;
      },
      "encoding"_a.none(), "positions"_a, "x"_a, nb::kw_only(), "out"_a = nb::none(), "combine"_a = Combine::add,
      "scale"_a = 1.0, "dropout"_a = nb::none(), "threads"_a = nb::none(),
      "dropout(combine(scale * x, the encoding)). x is [tokens, channels] or [batch, tokens, channels].");

  module.def(
      "embed",
      [](const Encoding& encoding, const Array& positions, const Array& weights, const Array& ids, MaybeArray out,
         Combine combine, float scale, const MaybeArray& row_scales, const MaybeArray& type_table,
         const MaybeArray& type_ids, std::optional<int64_t> padding_id, const std::optional<Norm>& norm,
         const MaybeArray& frequencies, const MaybeArray& phases, const std::optional<Dropout>& dropout,
         std::optional<int> threads) {
        Call call(threads);
        const RowEncoding rows = borrow(call, encoding);
        const Positions at = call.positions("positions", positions);
        const View table = call.in("weights", weights);
        const View tokens = call.in("ids", ids);
        EmbedOptions options{
            .combine = combine,
            .scale = scale,
            .row_scales = call.in("row_scales", row_scales),
            .types = {.table = call.in("type_table", type_table), .ids = call.in("type_ids", type_ids)},
            .padding_id = padding_id,
            .learned = {.frequencies = call.in("frequencies", frequencies), .phases = call.in("phases", phases)},
            .dropout = dropout.value_or(Dropout()),
            .threads = call.threads()};
        if (norm)
          options.norm = {
              .gain = call.in("gain", norm->gain), .bias = call.in("bias", norm->bias), .epsilon = norm->epsilon};
        const Dims shape = combined_shape(rows_of(tokens.shape, tokens.rank, table.shape[1]), combine, rows);
        const MutableView result = call.out("out", out, weights, table, shape);
        call.run([&] { return embed(rows, at, table, tokens, result, options); });
        return *out;
      },
      "encoding"_a.none(), "positions"_a, "weights"_a, "ids"_a, nb::kw_only(), "out"_a = nb::none(),
      "combine"_a = Combine::add, "scale"_a = 1.0, "row_scales"_a = nb::none(), "type_table"_a = nb::none(),
      "type_ids"_a = nb::none(), "padding_id"_a = nb::none(), "norm"_a = nb::none(), "frequencies"_a = nb::none(),
      "phases"_a = nb::none(), "dropout"_a = nb::none(), "threads"_a = nb::none(),
      "A whole input layer: dropout(norm(combine(scale * weights[ids] + type_table[type_ids], the encoding))).");
}

void bind_recovery(nb::module_& module) {
  module.def(
      "locate",
      [](const Sinusoid& sinusoid, const Array& rows, MaybeArray out, int64_t limit, MaybeArray confidence,
         std::optional<int> threads) {
        Call call(threads);
        const View in = call.in("rows", rows);
        const MutableView found = call.out("out", out, rows, {in.shape, std::max(in.rank - 1, 1)}, DType::i64);
        const LocateOptions options{
            .limit = limit,
            .confidence = confidence ? call.out("confidence", confidence, rows, in) : MutableView(),
            .threads = call.threads()};
        call.run([&] { return locate(sinusoid, in, found, options); });
        return *out;
      },
      "sinusoid"_a, "rows"_a, nb::kw_only(), "out"_a = nb::none(), "limit"_a = 0, "confidence"_a = nb::none(),
      "threads"_a = nb::none(),
      "The position of each noisy row of the table, or -1. `confidence` gets each row's cosine similarity with its "
      "own.");

  bind_record<ReorderReport>(module, "ReorderReport", "What reorder() found among the positions.",
                             field("duplicates", &ReorderReport::duplicates), field("gaps", &ReorderReport::gaps),
                             field("unplaced", &ReorderReport::unplaced));
  module.def(
      "reorder",
      [](const Array& positions, const Array& rows, MaybeArray out, MaybeArray order) {
        Call call;
        const View at = call.in("positions", positions);
        const View in = call.in("rows", rows);
        const MutableView sorted = call.out("out", out, rows, {in.shape, in.rank}, in.type);
        const MutableView origins = call.out("order", order, rows, {at.shape[0]}, DType::i64);
        ReorderReport report;
        call.run([&] { return reorder(at, in, sorted, origins, &report); });
        return std::pair(*out, report);
      },
      "positions"_a, "rows"_a, nb::kw_only(), "out"_a = nb::none(), "order"_a = nb::none(),
      "The rows sorted by position, stably, and a report. `order`, of int64, gets the row that each came from.");
}

}  // namespace

void bind_additive(nb::module_& module) {
  bind_record<BorrowedTable>(module, "PositionTable", "A cached or learned table. Position p reads row p + offset.",
                             required("rows", &BorrowedTable::rows), field("offset", &BorrowedTable::offset));
  bind_record<Norm>(module, "LayerNorm", "gain * (x - mean) / sqrt(variance + epsilon) + bias, over each row.",
                    field("gain", &Norm::gain), field("bias", &Norm::bias), field("epsilon", &Norm::epsilon));
  bind_record<Dropout>(
      module, "Dropout", "Its mask is a function of (seed, sequence, token, channel), each with its offset.",
      required("p", &Dropout::p), required("seed", &Dropout::seed), field("sequence_offset", &Dropout::sequence_offset),
      field("token_offset", &Dropout::token_offset), field("channel_offset", &Dropout::channel_offset));
  bind_tables(module);
  bind_input_layers(module);
  bind_recovery(module);
}

}  // namespace posenc::python
