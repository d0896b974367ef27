#pragma once

// What single models do, where a row of the tables cannot say it. Each is named for the first model that had it.

#include "config/family.h"

namespace posenc::config {

class Object;

using Flags = std::vector<bool>;  // one for each layer
using Layers = std::span<Layer>;

// layers.cc: how many layers there are, which are full attention, and which rotate.
int64_t length_of_list(const Model& model);
int64_t flux_layer_count(const Model& model);
int64_t nemotron_h_layer_count(const Model& model);

Flags before_max_window_layers(const Model& model);
Flags by_repeating_list(const Model& model);
Flags cohere2_moe_types(const Model& model);
Flags deepseek_v4_types(const Model& model);
Flags gpt_neo_types(const Model& model);
Flags jamba_types(const Model& model);
Flags kimi_linear_types(const Model& model);
Flags last_of_period_and_final(const Model& model);
Flags mimo_types(const Model& model);
Flags nemotron_h_types(const Model& model);
Flags olmo_hybrid_types(const Model& model);
Flags period_from_the_end(const Model& model);
Flags qwen2_moe_types(const Model& model);
Flags rotating_by_flags(const Model& model);
Flags unrotated_by_flags(const Model& model);
Flags zamba_types(const Model& model);

void cohere2_moe_layers(const Model& model, Layers layers);
void deepseek_v4_layers(const Model& model, Layers layers);
void exaone4_layers(const Model& model, Layers layers);
void flagged_layers_rotate(const Model& model, Layers layers);
void gemma4_layers(const Model& model, Layers layers);
void granite_swa_layers(const Model& model, Layers layers);
void muse_glimmer_layers(const Model& model, Layers layers);
void neomme_layers(const Model& model, Layers layers);
void null_parameters_do_not_rotate(const Model& model, Layers layers);
void olmo_hybrid_layers(const Model& model, Layers layers);
void sliding_layers_rotate(const Model& model, Layers layers);
void step3p5_layers(const Model& model, Layers layers);

// windows.cc
void gemma3_windows(const Model& model, Layers layers);
void gemma4_windows(const Model& model, Layers layers);
void llama4_chunks(const Model& model, Layers layers);
void longformer_windows(const Model& model, Layers layers);
void longt5_windows(const Model& model, Layers layers);
void modernbert_windows(const Model& model, Layers layers);
void mpt_windows(const Model& model, Layers layers);
void t5gemma2_encoder_windows(const Model& model, Layers layers);

// rotary.cc: the steps of rotary.h, and what follows them.
void clvp_span(Draft& draft);
void cohere_compass_axes(Draft& draft);
void conformer_rotates_states(Draft& draft);
void dbrx_base(Draft& draft);
void deepseek_pairing(Draft& draft);
void deepseek_v4_base(Draft& draft);
void deepseek_v4_parameters(Draft& draft);
void deepseek_v4_scaling(Draft& draft);
void deepseek_v4_span(Draft& draft);
void flat_fuyu_notes(Draft& draft);
void flux_axes(Draft& draft);
void hunyuan_scaling(Draft& draft);
void hunyuan_vl_sections(Draft& draft);
void llama4_query_scale(Draft& draft);
void minimax_span(Draft& draft);
void ministral3_query_scale(Draft& draft);
void mistral4_pairing_and_scale(Draft& draft);
void neomme_axes(Draft& draft);
void neomme_base(Draft& draft);
void neomme_span(Draft& draft);
void olmo3_note(Draft& draft);
void omni_dit_rotates_one_head(Draft& draft);
void pair_within_each_axis(Draft& draft);
void phimoe_scaling(Draft& draft);
void reverse(Draft& draft);
void roformer_values(Draft& draft);
void span_in_channels(Draft& draft);
void step3p5_base(Draft& draft);
void step3p5_parameters(Draft& draft);
void step3p5_span(Draft& draft);
void wan_axes(Draft& draft);
void zamba2_head(Draft& draft);

// own_code.cc: models that transformers does not have.
void baichuan_check(Draft& draft);
void chatglm_ratio(Draft& draft);
void flash_attention_pairing(Draft& draft);
void gte_scaling(Draft& draft);
void internlm_scaling(Draft& draft);
void mimo_layers(const Model& model, Layers layers);
Flags mimo_pattern(const Model& model);
void minicpm_scaling(Draft& draft);
void nemotron_nas_layers(const Model& model, Layers layers);
void nemotron_nas_windows(const Model& model, Layers layers);
void nomic_scaling(Draft& draft);
void phi3_small_scaling(Draft& draft);
void phi3_vision_scaling(Draft& draft);
void qwen_scaling(Draft& draft);

// params.cc: Meta's and Mistral's params.json, which have no model_type.
std::optional<std::string_view> params_type(const Object& file);
void meta_scaling(Draft& draft);
void mistral_base(Draft& draft);
void mistral_scaling(Draft& draft);
void mistral_windows(const Model& model, Layers layers);

}  // namespace posenc::config
