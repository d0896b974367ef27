#include "ops/input_layer/check.h"

namespace posenc::detail {

constexpr StatusCode kInvalid = StatusCode::invalid_argument;

bool read_row_encoding(Status& status, RowArgument encoding, bool has_frequencies, InputLayer& call,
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

bool read_layer_out(Status& status, const View& out, int64_t batch, int64_t tokens, InputLayer& call) {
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

}  // namespace posenc::detail
