// The model types that are not families: wrappers, those that are refused, and those without a rotary encoding.

#include <algorithm>

#include "config/families.h"
#include "config/keys.h"

namespace posenc::config {
namespace {

constexpr Wrapper kWrappers[] = {
    {"aya_vision", nullptr},
    {"emu3", "emu3_text_model"},
    {"ernie4_5_vl_moe", "ernie4_5_vl_moe_text", true},
    {.model_type = "fuyu", .text_type = "persimmon", .may_be_flat = true, .is_open = true},
    {"gemma3", "gemma3_text"},
    {"gemma3n", "gemma3n_text"},
    {"gemma4", "gemma4_text"},
    {"gemma4_unified", "gemma4_unified_text"},
    {"glm4v", "glm4v_text", true},
    {"glm4v_moe", "glm4v_moe_text", true},
    {"got_ocr2", nullptr},
    {"idefics2", nullptr},
    {"idefics3", nullptr},
    {"internvl", nullptr},
    {"lfm2_vl", nullptr},
    {"llama4", "llama4_text"},
    {"llava", nullptr},
    {"llava_next", nullptr},
    {"llava_onevision", nullptr},
    {"minimax_m3_vl", "minimax_m3_vl_text"},
    {"mistral3", nullptr},
    {"mllama", "mllama_text_model"},
    {"qwen2_5_vl", "qwen2_5_vl_text", true},
    {"qwen2_audio", nullptr},
    {"qwen2_vl", "qwen2_vl_text", true},
    {"qwen3_5", "qwen3_5_text"},
    {"qwen3_5_moe", "qwen3_5_moe_text"},
    {"qwen3_vl", "qwen3_vl_text"},
    {"qwen3_vl_moe", "qwen3_vl_moe_text"},
    {"qwen4_exp", "qwen4_exp_text"},
    {"smolvlm", nullptr},
};

constexpr Refusal kRefusals[] = {
    {"blt", "it has four models, each with its own layers"},
    {"cohere_compass_text", "it reorders the ladder for each layer type"},
    {"dbrx", "transformers ignores the base in its attn_config"},
    {"deepseek_v4", "its compressed layers rotate by rules of their own"},
    {"gemma4_assistant", "it borrows another model's keys"},
    {"gemma4_unified_assistant", "it borrows another model's keys"},
    {"roformer", "it may rotate the values too"},
};

constexpr std::string_view kWithoutRotary =
    "bart bert bert-generation big_bird bigbird_pegasus biogpt blenderbot blenderbot-small bloom camembert cpmant"
    " ctrl data2vec-text electra ernie falcon_mamba git gpt-sw3 gpt2 gpt_bigcode gpt_neo inkling_text jamba"
    " kimi_linear mamba mamba2 marian mbart megatron-bert mpt musicgen musicgen_melody mvp nemotron_h openai-gpt"
    " opt pegasus plbart prophetnet reformer rembert roberta roberta-prelayernorm roc_bert rwkv trocr whisper xglm"
    " xlm xlm-roberta xlm-roberta-xl xlnet xlstm xmod zamba albert deberta deberta-v2 distilbert longformer longt5"
    " m2m_100 mpnet mt5 t5 umt5";

struct Leftover {
  std::string_view model_types;
  std::string_view keys;
  std::string_view text = {};  // the only value that is left over; empty: any
};

constexpr Leftover kLeftovers[] = {
    {.model_types = "kimi_linear", .keys = "qk_rope_head_dim rope_theta"},
    {.model_types = "modernbert modernbert-decoder", .keys = "position_embedding_type", .text = "absolute"},
    {.model_types = "nemotron_h", .keys = "partial_rotary_factor rope_theta"},
};

}  // namespace

std::span<const Wrapper> wrappers() { return kWrappers; }
std::span<const Refusal> refusals() { return kRefusals; }
bool has_no_rotary(std::string_view model_type) { return is_among(model_type, kWithoutRotary); }

bool is_leftover(std::string_view model_type, const Value& value) {
  return std::ranges::any_of(kLeftovers, [&](const Leftover& each) {
    return is_among(model_type, each.model_types) && is_among(value.key, each.keys) &&
           (each.text.empty() || value.is(each.text));
  });
}

}  // namespace posenc::config
