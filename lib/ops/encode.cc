#include "posenc/encode.h"

#include "ops/input_layer/walk.h"

namespace posenc {

POSENC_FLATTEN Status encode(detail::RowArgument encoding, const Positions& positions, const View& in,
                             const MutableView& out, const EncodeOptions& options) noexcept {
  using namespace detail;
  Status status;
  InputLayer call;
  PositionRule rule;
  if (read_options(status, options, call) && read(status, "in", in, kTokenRows, call.x) &&
      read_row_encoding(status, encoding, /*has_frequencies=*/false, call, rule) &&
      read_layer_out(status, out, call.x.shape[1], call.x.shape[2], call) &&
      in_place_or_apart(status, call.out, call.x) && read_given_positions(status, positions, rule, call)) {
    run_input_layer(call, options.threads);
  }
  return status;
}

}  // namespace posenc
