#include "posenc/encode.h"

#include <cmath>

#include "ops/input_layer.h"
#include "ops/sinusoid_rows.h"

namespace posenc {
namespace detail {
namespace {

constexpr StatusCode kInvalid = StatusCode::invalid_argument;

// For the fields that EncodeOptions and EmbedOptions have in common.
template <class Options>
bool read_options(Status& status, const Options& options, InputLayer& call) {
  call.combine = options.combine;
  call.scale = options.scale;
  call.dropout = options.dropout;
  return read_target(status, call.target) && check_threads(status, options.threads) &&
         require_enum(status, "combine", options.combine, Combine::complex_planes) &&
         require(status, std::isfinite(options.scale), "scale", options.scale, "finite") &&
         require(status, options.dropout.p >= 0 && options.dropout.p <= 1, "dropout.p", options.dropout.p, "in [0, 1]");
}

bool read_encoding(Status& status, detail::RowArgument encoding, bool has_frequencies, InputLayer& call,
                   PositionRule& rule) {
  if (!within_channel_limit(status, call.x) ||
      !require(status, call.x.width() > 0, "the number of channels", 0, "at least 1"))
    return false;
  if (encoding.sinusoid != nullptr) {
    call.sinusoid = &encoding.sinusoid->data();
    call.encoding_width = call.sinusoid->spec.dim;
    rule = call.sinusoid->positions;
    if (call.is_complex() && call.sinusoid->spec.zero_position)
      return refuse(status, kInvalid, "complex output has no row of zeros; leave out the Sinusoid's zero_position");
  } else if (call.is_complex()) {
    return (encoding.table == nullptr && has_frequencies) ||
           refuse(status, kInvalid, "complex output needs a Sinusoid or learned frequencies, and takes no table");
  } else if (encoding.table != nullptr) {
    const int64_t offset = encoding.table->offset;
    if (!read(status, "table.rows", encoding.table->rows, {kValues, 2, 2, "[length, channels]"}, call.table) ||
        !within_channel_limit(status, call.table) ||
        !require(status, call.table.width() > 0, "the width of table.rows", 0, "at least 1") ||
        !require(status, offset >= -kMaxPosition && offset <= kMaxPosition, "table.offset", offset,
                 "below 2^31 in size")) {
      return false;
    }
    call.encoding_width = call.table.width();
    rule = PositionRule::borrowed(call.table.shape[2], offset);
  } else {
    return true;
  }
  const int64_t wanted = call.x.width() * (call.is_complex() ? 2 : 1);
  return call.combine == Combine::concat || call.encoding_width == wanted ||
         refuse(status, kInvalid, "%s has %" PRId64 " channels, so the encoding must have %" PRId64 "; it has %" PRId64,
                call.x.name, call.x.width(), wanted, call.encoding_width);
}

bool read_out(Status& status, const View& out, int64_t batch, int64_t tokens, InputLayer& call) {
  const bool planes = call.combine == Combine::complex_planes;
  return read(status, "out", out, planes ? kComplexPlanes : kTokenRows, call.out) &&
         has_size(status, call.out, 0, "planes", planes ? 2 : 1) && has_size(status, call.out, 1, "sequences", batch) &&
         has_size(status, call.out, 2, "tokens", tokens) &&
         has_width(status, call.out, call.width() * (call.combine == Combine::complex ? 2 : 1)) &&
         writable(status, call.out) && apart(status, call.out, call.table);
}

bool read_given_positions(Status& status, const Positions& positions, const PositionRule& rule, InputLayer& call) {
  return read_positions(status, "positions", positions, call.out.shape[1], call.out.shape[2], rule, call.positions) &&
         apart(status, call.out, call.positions.values);
}

bool read_counted_positions(Status& status, const Positions& positions, int64_t padding_id, const PositionRule& rule,
                            InputLayer& call) {
  const int64_t past = positions.first();
  if (positions.kind() != Positions::Kind::starting_at || positions.fraction() != 0) {
    return refuse(status, kInvalid,
                  "padding_id counts the positions itself, so they must be Positions::starting_at(past)");
  }
  if (!require(status, padding_id >= 0 && padding_id < call.x.shape[2] && padding_id <= kMaxPosition, "padding_id",
               padding_id, "a token id") ||
      !require(status, past >= 0 && past <= kMaxPosition, "the past length", past, "in [0, 2^31)")) {
    return false;
  }
  const int64_t tokens = call.out.shape[2];
  int64_t most = 0;  // of the other tokens, in a sequence
  int64_t fewest = tokens;
  for (int64_t b = 0; !call.out.empty() && b < call.out.shape[1]; ++b) {
    int64_t others = 0;
    for (int64_t t = 0; t < tokens; ++t) others += call.ids.integer(b, t) != padding_id ? 1 : 0;
    most = std::max(most, others);
    fewest = std::min(fewest, others);
  }
  call.padding = {padding_id, padding_id + rule.offset, padding_id + 1 + past + rule.offset};
  Series unused;
  return read_positions(status, "the padding's positions", Positions::constant(padding_id), 1, tokens - fewest, rule,
                        unused) &&
         read_positions(status, "the counted positions", Positions::starting_at(padding_id + 1 + past), 1, most, rule,
                        unused);
}

// A side input of one value for each channel.
bool read_channels(Status& status, const char* name, const View& view, const InputLayer& call, Tensor& out) {
  return !view.given() || (read(status, name, view, {kValues, 1, 1, "[channels]"}, out) &&
                           has_width(status, out, call.width()) && apart(status, call.out, out));
}

bool read_norm(Status& status, const LayerNorm& norm, InputLayer& call) {
  call.norm = &norm;
  return require_epsilon(status, norm.epsilon) && read_channels(status, "norm.gain", norm.gain, call, call.gain) &&
         read_channels(status, "norm.bias", norm.bias, call, call.bias) &&
         (call.gain.empty() || call.bias.empty() || call.gain.type == call.bias.type ||
          refuse(status, kInvalid, "norm.gain and norm.bias must have one type"));
}

bool read_types(Status& status, const TokenTypes& types, InputLayer& call) {
  if (!types.table.given() && !types.ids.given()) return true;
  const Tensor& table = call.type_table;
  return read(status, "types.table", types.table, {kValues, 2, 2, "[types, channels]"}, call.type_table) &&
         has_width(status, table, call.x.width()) &&
         require(status, table.shape[2] > 0, "the number of types", 0, "at least 1") &&
         (!types.ids.given() || read_indices(status, "types.ids", types.ids, call.out.shape[1], call.out.shape[2],
                                             {0, table.shape[2] - 1}, call.type_ids)) &&
         apart_from_all(status, call.out, table, call.type_ids.values);
}

bool read_row_scales(Status& status, const View& scales, InputLayer& call) {
  return !scales.given() ||
         (read(status, "row_scales", scales, {kFloat, 1, 1, "[vocab] or [1]"}, call.row_scales) &&
          (call.row_scales.width() == 1 || has_size(status, call.row_scales, 3, "values", call.x.shape[2])) &&
          apart(status, call.out, call.row_scales));
}

bool read_learned(Status& status, const LearnedAngles& learned, InputLayer& call) {
  if (!learned.frequencies.given() && !learned.phases.given()) return true;
  const int64_t vocabulary = call.x.shape[2];
  return (call.is_complex() || refuse(status, kInvalid, "learned angles are given, but combine is not complex")) &&
         read_angles(status, "learned.frequencies", learned.frequencies, vocabulary, call.x.width(), call.out,
                     call.learned.frequencies) &&
         read_angles(status, "learned.phases", learned.phases, vocabulary, call.x.width(), call.out,
                     call.learned.phases);
}

}  // namespace
}  // namespace detail

Status encode(detail::RowArgument encoding, const Positions& positions, const View& in, const MutableView& out,
              const EncodeOptions& options) noexcept {
  using namespace detail;
  Status status;
  InputLayer call;
  PositionRule rule;
  if (read_options(status, options, call) && read(status, "in", in, kTokenRows, call.x) &&
      read_encoding(status, encoding, false, call, rule) &&
      read_out(status, out, call.x.shape[1], call.x.shape[2], call) && in_place_or_apart(status, call.out, call.x) &&
      read_given_positions(status, positions, rule, call)) {
    run(call, options.threads);
  }
  return status;
}

Status embed(detail::RowArgument encoding, const Positions& positions, const View& weights, const View& ids,
             const MutableView& out, const EmbedOptions& options) noexcept {
  using namespace detail;
  Status status;
  InputLayer call;
  PositionRule rule;
  const int64_t batch = ids.rank == 2 ? ids.shape[0] : 1;
  const int64_t tokens = ids.shape[ids.rank == 2 ? 1 : 0];
  if (read_options(status, options, call) &&
      read(status, "weights", weights, {kWeights, 2, 2, "[vocab, channels]"}, call.x) &&
      read_indices(status, "ids", ids, batch, tokens, {0, call.x.shape[2] - 1}, call.ids) &&
      read_encoding(status, encoding, options.learned.frequencies.given(), call, rule) &&
      read_out(status, out, batch, tokens, call) && apart_from_all(status, call.out, call.x, call.ids.values) &&
      read_row_scales(status, options.row_scales, call) && read_types(status, options.types, call) &&
      (!options.norm || read_norm(status, *options.norm, call)) && read_learned(status, options.learned, call) &&
      (options.padding_id ? read_counted_positions(status, positions, *options.padding_id, rule, call)
                          : read_given_positions(status, positions, rule, call))) {
    run(call, options.threads);
  }
  return status;
}

}  // namespace posenc
