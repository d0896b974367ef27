#pragma once

// What differs by model family, as data. The reader has no model's name in it.

#include <cstdint>
#include <span>
#include <string_view>

#include "config/json.h"

namespace posenc::config {

// Departures from Llama.
enum Trait : uint32_t {
  kAdjacent = 1U << 0,
  kDeinterleave = 1U << 1,
  kInterleaveFlag = 1U << 2,  // de-interleaves unless rope_interleave is false
  kReversed = 1U << 3,
  kLatent = 1U << 4,          // DeepSeek's heads: qk_nope_head_dim channels, then qk_rope_head_dim that rotate
  kFixedHead = 1U << 5,       // always hidden_size / num_attention_heads
  kDoubleHead = 1U << 6,      // twice that, by default
  kGlobalHead = 1U << 7,      // full layers have a head size of their own
  kRotaryDim = 1U << 8,       // the span is rotary_dim, and no other rotary key is read
  kSpanInChannels = 1U << 9,  // rotary_dim may give the span, in place of a partial factor
  kUnscaled = 1U << 10,       // only the default schedule
  kSplit = 1U << 11,          // a base for each layer type; rope_scaling reaches the full layers
  kScaledSliding = 1U << 12,  // and the sliding ones
  kNested = 1U << 13,         // rope_parameters has an object for each layer type
  kPhi3 = 1U << 14,           // "su" and "yarn" mean longrope
  kPhiMoe = 1U << 15,         // short_mscale and long_mscale are the magnitude
  kAlpha = 1U << 16,          // "dynamic" with alpha is NTK-alpha
  kSectioned = 1U << 17,      // the three layouts of mrope_section
  kInterleaved = 1U << 18,
  kErnie = 1U << 19,
  kQueryScale = 1U << 20,           // from llama_4_scaling_beta
  kUnrotatedQueryScale = 1U << 21,  // from attn_scale and floor_scale
  kNullBaseIsNone = 1U << 22,       // a null rope_theta turns the rotation off
  kLongContextFlag = 1U << 23,      // use_long_context sets max_position_embeddings to 16,384
  kOneBase = 1U << 24,              // with kSplit: rope_theta is the sliding layers' base too
  kOwnCode = 1U << 25,  // while its gate is open, the publisher's code runs, not transformers' model of this name
};

// Which layers rotate.
enum class Rotating {
  all,
  full,
  sliding,
  sliding_if_windowed,  // all of them when sliding_window is null
  sliding_or_dense,     // the dense layers too, when their own period is 1
  flagged,              // by no_rope_layers, where 1 means rotate
  listed,               // by index, under Layers::key
  unlisted,
  own_base,  // those whose layer_rope_theta is not 0
};

// Which layers are full attention when the file has no layer_types.
enum class Pattern {
  every,
  none,
  first_of_period,
  last_of_period,
  last_and_layer_0,
  last_and_final_layer,
  listed,
  cyclic,
  required
};

struct Layers {
  Rotating rotating = Rotating::all;
  Pattern pattern = Pattern::every;
  int64_t period = 1;
  const char* key = "";   // of the period or the list
  const char* gate = "";  // no layer rotates while this key differs from `open`
  const char* open = "";

  bool has_types() const { return pattern != Pattern::every && rotating != Rotating::flagged; }
};

struct Sizes {
  int64_t hidden;
  int64_t heads;
  int64_t layers;
  int64_t max_positions;
  int64_t head_dim = 0;  // 0: hidden / heads; for a latent head, qk_nope_head_dim
};

struct Family {
  const char* model_type;
  Sizes sizes;
  double base = 1e4;
  double fraction = 0;  // the default partial_rotary_factor; 0: the model has none
  uint32_t traits = 0;
  Layers layers = {};
  const char* defaults = "{}";  // JSON: the values of other keys that a file leaves out
  const char* keys = "{}";  // JSON: the names that the family has for a usual key, first to last. Where the usual name
                            // is not among them, it goes unused.

  bool has(uint32_t any) const { return (traits & any) != 0; }
};

// A model whose language part is under text_config.
struct Wrapper {
  const char* model_type;
  const char* text_type;  // null: text_config has its own model_type
  bool may_be_flat = false;
  bool is_open = false;  // text_type is only the default, and a flat file's rotary keys do not reach it in transformers
};

struct Refusal {
  const char* model_type;
  const char* reason;
};

std::span<const Family> families();
std::span<const Wrapper> wrappers();
std::span<const Refusal> refusals();
bool has_no_rotary(std::string_view model_type);

// A key that the publisher's files hold and the publisher's code never reads.
bool is_leftover(std::string_view model_type, const Value& value);

template <class Entry>
const Entry* find(std::span<const Entry> table, std::string_view model_type) {
  for (const Entry& entry : table) {
    if (model_type == entry.model_type) return &entry;
  }
  return nullptr;
}

}  // namespace posenc::config
