#pragma once

#include <cstdint>
#include <optional>

#include "posenc/positions.h"
#include "posenc/sinusoid.h"
#include "posenc/threads.h"

namespace posenc {

// How a row x of d channels meets its position's encoding PE.
enum class Combine : int32_t {
  add,             // x + PE
  multiply,        // x * PE
  concat,          // [x | PE]; PE has any width
  complex,         // x_j * exp(i p w_j) as (re, im), 2d channels; the Sinusoid has dim 2d
  complex_planes,  // the same into [2, batch, tokens, d]: the real plane, then the imaginary
};

// Zeroes each value with probability p and scales the rest by 1 / (1 - p). The mask is a function of
// (seed, sequence, token, channel); the offsets place a chunk within the whole.
struct Dropout {
  float p = 0;
  uint64_t seed = 0;
  int64_t sequence_offset = 0;
  int64_t token_offset = 0;
  int64_t channel_offset = 0;
};

struct EncodeOptions {
  Combine combine = Combine::add;
  float scale = 1;  // multiplies x
  Dropout dropout = {};
  Threads threads = {};
};

// out = dropout(combine(scale * in, PE)). in: [tokens, d] or [batch, tokens, d].
POSENC_API Status encode(detail::RowArgument encoding, const Positions& positions, const View& in,
                         const MutableView& out, const EncodeOptions& options = {}) noexcept;

// Adds row ids[b, t] of the table to each token.
struct TokenTypes {
  View table = {};  // [types, d]
  View ids = {};    // shaped as the token ids; not given: type 0
};

// gain * (x - mean) / sqrt(variance + epsilon) + bias, over the row. Either view may be left out.
struct LayerNorm {
  View gain = {};
  View bias = {};
  float epsilon = 1e-5F;
};

// For complex embeddings, the angle is frequencies[id, j] * p + phases[id, j]. Each is [vocab, d]; a size of 1
// shares it across tokens or channels.
struct LearnedAngles {
  View frequencies = {};  // not given: the Sinusoid's
  View phases = {};       // not given: 0
};

struct EmbedOptions {
  Combine combine = Combine::add;
  float scale = 1;       // multiplies the weights
  View row_scales = {};  // float [vocab] or [1]: multiplies them too, as int8 rows need
  TokenTypes types = {};
  // Counts positions as fairseq and RoBERTa do. With Positions::starting_at(past), this token stands at padding_id,
  // and the j-th of the others at padding_id + 1 + past + j.
  std::optional<int64_t> padding_id = {};
  std::optional<LayerNorm> norm = {};
  LearnedAngles learned = {};
  Dropout dropout = {};
  Threads threads = {};
};

// out = dropout(norm(combine(scale * weights[id] + type, PE))), in one pass. For complex output the norm and the
// dropout act on the amplitude. weights: [vocab, d], a value type, int8, q8_0 or q4_0. ids: [tokens] or [batch,
// tokens].
POSENC_API Status embed(detail::RowArgument encoding, const Positions& positions, const View& weights, const View& ids,
                        const MutableView& out, const EmbedOptions& options = {}) noexcept;

}  // namespace posenc
