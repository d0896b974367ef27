#pragma once

#include <optional>

#include "frequency/encodings.h"
#include "ops/learned.h"
#include "posenc/encode.h"

namespace posenc::detail {

// fairseq's rule for positions, with the encoding's offset added.
struct Padding {
  int64_t id;
  int64_t position;
  int64_t first_other;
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

  const LayerNorm* norm = nullptr;
  Tensor gain{};
  Tensor bias{};
  Dropout dropout;

  bool is_complex() const { return combine == Combine::complex || combine == Combine::complex_planes; }
  // Of the real row, which for complex output is the amplitude.
  int64_t width() const { return x.width() + (combine == Combine::concat ? encoding_width : 0); }
};

void run(InputLayer& layer, const Threads& threads);

}  // namespace posenc::detail
