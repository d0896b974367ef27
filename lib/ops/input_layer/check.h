#pragma once

// The checks that encode() and embed() share, and the plain data that they give.

#include <optional>

#include "core/split.h"
#include "frequency/encodings.h"
#include "ops/common/learned.h"
#include "posenc/encode.h"

namespace posenc::detail {

// fairseq's rule for positions, with the encoding's offset added.
struct Padding {
  int64_t id;
  int64_t position;     // of every padding token
  int64_t first_other;  // the position from which the other tokens count up
};

// A checked call of encode() or embed(). Tensors that were not given are empty.
struct InputLayer {
  Target target = 0;
  Tensor x{};  // [1, batch, tokens, d], or the weights [1, 1, vocab, d]
  Tensor out{};
  Series ids{};
  float scale = 1;
  Tensor row_scales{};
  Tensor type_table{};
  Series type_ids{};

  Combine combine = Combine::add;
  const SinusoidData* sinusoid = nullptr;
  Tensor table{};
  int64_t encoding_width = 0;  // 0 when there is no encoding
  Series positions{};
  std::optional<Padding> padding;
  Learned learned{};

  bool normed = false;
  float epsilon = 0;
  Tensor gain{};
  Tensor bias{};
  Dropout dropout;

  bool gathers() const { return !ids.values.empty(); }
  bool picks_table_rows() const { return !table.empty() && (padding || !positions.counts_up()); }
  bool is_complex() const { return combine == Combine::complex || combine == Combine::complex_planes; }
  bool sequences_share_encoding() const { return positions.shared_by_batch() && !padding && !learned.per_token(); }
  bool tokens_share_encoding() const { return positions.is_constant() && sequences_share_encoding(); }
  // Of the real row, which for complex output is the amplitude.
  int64_t width() const { return x.width() + (combine == Combine::concat ? encoding_width : 0); }
};

// For the fields that EncodeOptions and EmbedOptions have in common.
template <class Options>
bool read_options(Status& status, const Options& options, InputLayer& call) {
  call.combine = options.combine;
  call.scale = options.scale;
  call.dropout = options.dropout;
  return read_target(status, call.target) && check_threads(status, options.threads) &&
         require_enum(status, "combine", options.combine, Combine::complex_planes) &&
         require_finite(status, "scale", options.scale) &&
         require(status, options.dropout.p >= 0 && options.dropout.p <= 1, "dropout.p", options.dropout.p, "in [0, 1]");
}

// These follow the reading of call.x, in this order.
bool read_row_encoding(Status& status, RowArgument encoding, bool has_frequencies, InputLayer& call,
                       PositionRule& rule);
bool read_layer_out(Status& status, const View& out, int64_t batch, int64_t tokens, InputLayer& call);
bool read_given_positions(Status& status, const Positions& positions, const PositionRule& rule, InputLayer& call);

}  // namespace posenc::detail
