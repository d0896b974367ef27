// embed(), and the checks of the options that it has beyond encode()'s.

#include "ops/input_layer/walk.h"
#include "posenc/encode.h"

namespace posenc {
namespace detail {
namespace {

constexpr StatusCode kInvalid = StatusCode::invalid_argument;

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
  call.padding = Padding{
      .id = padding_id, .position = padding_id + rule.offset, .first_other = padding_id + 1 + past + rule.offset};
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

bool read_layer_norm(Status& status, const LayerNorm& norm, InputLayer& call) {
  call.normed = true;
  call.epsilon = norm.epsilon;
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
      read_row_encoding(status, encoding, options.learned.frequencies.given(), call, rule) &&
      read_layer_out(status, out, batch, tokens, call) && apart_from_all(status, call.out, call.x, call.ids.values) &&
      read_row_scales(status, options.row_scales, call) && read_types(status, options.types, call) &&
      (!options.norm || read_layer_norm(status, *options.norm, call)) && read_learned(status, options.learned, call) &&
      (options.padding_id ? read_counted_positions(status, positions, *options.padding_id, rule, call)
                          : read_given_positions(status, positions, rule, call))) {
    run_input_layer(call, options.threads);
  }
  return status;
}

}  // namespace posenc
