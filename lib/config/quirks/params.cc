#include <algorithm>
#include <cmath>

#include "config/quirks/quirks.h"
#include "config/rotary.h"
#include "frequency/schedules.h"

namespace posenc::config {

std::optional<std::string_view> params_type(const Object& file) {
  const std::string_view type = type_in(file.self());
  if ((!type.empty() && type != "transformer") || !file["dim"] || !file["n_layers"]) return std::nullopt;
  const bool has_metas_keys = file["moe_args"] || file["use_scaled_rope"] || file["ffn_dim_multiplier"];
  return file["hidden_dim"] || (file["head_dim"] && !has_metas_keys) ? "mistral-params" : "meta-params";
}

// Llama 3's schedule, whose numbers are not in the file.
void meta_scaling(Draft& draft) {
  const Model& model = draft.model;
  if (!model["use_scaled_rope"].flag_or(false)) return;
  Scaling& s = draft.spec.scaling;
  s = {.schedule = Schedule::llama3, .factor = 8, .original_length = 8192};
  if (model["moe_args"]) {  // Llama 4
    s.factor = model["rope_scaling_factor"].positive_or(16);
    s.high_freq_factor = model["rope_high_freq_factor"].positive_or(1);
  } else if (model.hidden_size() == 2048 || model.hidden_size() == 3072) {  // Llama 3.2 1B and 3B
    s.factor = 32;
    draft.notes.emplace_back("use_scaled_rope has the factor 32 of this size's config.json; Meta's code has 8");
  }
}

// Only the first Mistral 7B has a window and no base.
void mistral_base(Draft& draft) {
  const Model& model = draft.model;
  draft.spec.base = model["rope_theta"].positive_or(model["sliding_window"] ? 1e4 : model.family.base);
}

void mistral_scaling(Draft& draft) {
  constexpr const char* kLength = "original_max_position_embeddings";
  RotarySpec& spec = draft.spec;
  if (const Object queries(draft.model["llama_4_scaling"]); !queries.empty())
    spec.query_scale = {.beta = queries["beta"].positive(), .period = queries[kLength].integer(1, kMaxLength)};
  const Object yarn(draft.model["yarn"]);
  if (yarn.empty()) return;
  spec.scaling = {.schedule = Schedule::yarn,
                  .factor = yarn["factor"].positive(),
                  .original_length = yarn[kLength].integer(2, kMaxLength),
                  .beta_fast = yarn["beta"].positive_or(32),
                  .beta_slow = yarn["alpha"].positive_or(1)};
  const bool is_scaled = yarn["apply_scale"].flag_or(true);
  const bool is_latent = draft.model.family.head == Head::latent;
  if (!is_scaled || is_latent) spec.scaling.attention_factor = 1;
  if (is_scaled && is_latent) spec.softmax_factor = std::pow(detail::yarn_gain(spec.scaling.factor, 1), 2);
}

// A list repeats over the layers, with null for a full one.
void mistral_windows(const Model& model, Layers layers) {
  const Field size = model["sliding_window"];
  if (size.is_list() && (size.size() == 0 || std::ssize(layers) % size.size() != 0))
    return size.fail("must have a length that divides n_layers");
  for (int64_t i = 0; i < std::ssize(layers); ++i)
    layers[i].window = (size.is_list() ? size[i % size.size()] : size).integer_or(0, 1, kMaxLength);
  if (model["ragged_attention"]) model["ragged_attention"].fail("is not read", StatusCode::unsupported);
}

}  // namespace posenc::config
