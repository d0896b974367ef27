#pragma once

// What llama.cpp decides from general.architecture alone, and a GGUF file therefore does not store.

#include <string_view>

#include "posenc/rotary.h"

namespace posenc::gguf {

// The frequency tensors that a model may have.
enum class Factors {
  none,
  rope_freqs,
  long_and_short,
  by_scaling_type,  // long and short if rope.scaling.type is "longrope", and otherwise rope_freqs
  global_layers,    // rope_freqs, which must be there, and which sliding layers do without
};

// Which layers rotate, of those that have key heads.
enum class Rotating {
  all,
  three_of_four,   // not layers 3, 7, 11, ...
  sliding,         // not the global ones
  full_attention,  // the last of every full_attention_interval; the others are recurrent
  if_finetuned,    // all, or none where rope.scaling.finetuned is false
};

// When a model has sliding-window layers, by its attention.sliding_window.
enum class Window {
  never,
  always,
  if_positive,
  unless_zero,  // 0 makes every layer global and rotating
};

// How a sliding layer's rotation differs from a global layer's.
enum class SlidingRope {
  same,
  own_base,  // rope.freq_base_swa, if the file has it
  local,     // rope.freq_base_swa or else 10,000, and no scaling of the frequencies
  unscaled,  // no scaling of the frequencies or of the magnitude
};

struct Sliding {
  Window window = Window::never;
  int64_t period = 0;  // one layer in this many is global, unless the file says; 0: the file must list the layers
  SlidingRope rope = SlidingRope::same;
  bool global_first = false;  // in its period, and not last
  bool own_sizes = false;     // attention.key_length_swa and rope.dimension_count_swa
};

// g(k) = 1 + 0.1 k ln(factor) is YaRN's gain, and k below is DeepSeek's mscale_all_dim.
struct Yarn {
  double log_multiplier_unit = 0;  // rope.scaling.yarn_log_multiplier is k times this; 0: the key is not read
  bool gains_cancel = false;       // given a k, the magnitude is 1 and not g(1) / g(k)
  bool reads_betas = false;        // the others keep 32 and 1, whatever the file says
  const char* note = nullptr;      // where transformers differs
};

// Where attention.temperature_scale, a factor on queries, gets its period.
enum class Temperature { none, original_context_length, temperature_length };

struct Architecture {
  std::string_view name;
  const char* instead = nullptr;  // for a model with no rotation: what it has
  Pairing pairing = Pairing::half;
  bool partial = false;  // the span may be less than the head
  bool latent = false;   // DeepSeek's attention: a trailing span, and a gain on the softmax
  Factors factors = Factors::none;
  Rotating rotating = Rotating::all;
  Sliding sliding = {};
  AxisLayout axes = AxisLayout::none;  // of rope.dimension_sections; M-RoPE always pairs halves
  bool axes_optional = false;
  Yarn yarn = {};
  Temperature temperature = Temperature::none;
  QueryScale unrotated_query_scale = {};
};

const Architecture* find_architecture(std::string_view name);  // null if there is none

}  // namespace posenc::gguf
