// The defaults and the quirks are those of transformers 5.17, and tests/parity holds each row to that code.

#include "config/families.h"

#include <string>

namespace posenc::config {
namespace {

constexpr Layers kExaone{Rotating::sliding_if_windowed, Pattern::last_of_period, 4, "sliding_window_pattern"};
constexpr Layers kQwenHybrid{Rotating::full, Pattern::last_of_period, 4, "full_attention_interval"};

constexpr const char* kApertus = R"({"rope_parameters":
    {"rope_type": "llama3", "rope_theta": 1.2e7, "factor": 8, "original_max_position_embeddings": 8192,
     "low_freq_factor": 1, "high_freq_factor": 4}})";
constexpr const char* kCwm = R"({"rope_parameters":
    {"rope_type": "llama3", "rope_theta": 1e6, "factor": 16, "original_max_position_embeddings": 8192,
     "low_freq_factor": 1, "high_freq_factor": 4}})";
constexpr const char* kGptOss = R"({"rope_parameters":
    {"rope_type": "yarn", "factor": 32, "original_max_position_embeddings": 4096, "truncate": false}})";
constexpr const char* kMinistral3 = R"({"rope_parameters":
    {"rope_type": "yarn", "rope_theta": 1e6, "factor": 16, "original_max_position_embeddings": 16384,
     "mscale": 1, "mscale_all_dim": 1, "llama_4_scaling_beta": 0.1}})";
constexpr const char* kGemma3 = R"({"rope_local_base_freq": 1e4})";
constexpr const char* kGemma4 = R"({"global_head_dim": 512, "rope_parameters": {
    "full_attention": {"rope_type": "proportional", "rope_theta": 1e6, "partial_rotary_factor": 0.25},
    "sliding_attention": {"rope_theta": 1e4}}})";
constexpr const char* kLaguna = R"({"rope_parameters": {
    "full_attention": {"rope_theta": 5e5, "partial_rotary_factor": 0.5}, "sliding_attention": {"rope_theta": 1e4}}})";
constexpr const char* kMellum = R"({"rope_parameters": {
    "full_attention": {"rope_theta": 5e5}, "sliding_attention": {"rope_theta": 1e4}}})";
constexpr const char* kMimo = R"({"rope_parameters": {
    "full_attention": {"rope_theta": 5e6}, "sliding_attention": {"rope_theta": 1e4}}})";
constexpr const char* kZaya = R"({"full_type": "hybrid", "rope_parameters": {
    "hybrid": {"rope_theta": 5e6, "partial_rotary_factor": 0.5},
    "hybrid_sliding": {"rope_theta": 1e4, "partial_rotary_factor": 0.5}}})";
constexpr const char* kPhi3Length = R"({"original_max_position_embeddings": 4096})";

constexpr const char* kGptJKeys = R"({"hidden_size": ["hidden_size", "n_embd"],
    "num_attention_heads": ["num_attention_heads", "n_head"], "num_hidden_layers": ["num_hidden_layers", "n_layer"]})";
constexpr const char* kNeoXKeys = R"({"rope_theta": ["rotary_emb_base"], "partial_rotary_factor": ["rotary_pct"]})";
constexpr const char* kModernBertKeys =
    R"({"rope_theta": ["global_rope_theta"], "rope_local_base_freq": ["local_rope_theta"]})";

constexpr Family kFamilies[] = {
    {"afmoe", {2048, 16, 32, 16384, 128}, 1e4, 0, 0, {Rotating::sliding, Pattern::last_of_period, 4, "global_attn_every_n_layers"}},
    {"apertus", {4096, 32, 32, 65536}, 12000000, 0, 0, {}, kApertus},
    {"arcee", {2560, 32, 32, 4096}},
    {"aria_text", {4096, 32, 32, 2048}},
    {"axk1", {7168, 64, 61, 32768, 128}, 1e4, 0, kLatent | kInterleaveFlag},
    {"axk2", {2048, 32, 48, 131072, 64}, 1e4, 0, kLatent | kDeinterleave, {}, R"({"qk_rope_head_dim": 32})"},
    {"bamba", {4096, 32, 32, 262144}, 1e4, 0.5, 0, {Rotating::listed, Pattern::every, 1, "attn_layer_indices"}, R"({"attn_layer_indices": []})", R"({"partial_rotary_factor": []})"},
    {"bitnet", {2560, 20, 30, 2048}, 5e5},
    {"codegen", {4096, 16, 28, 2048}, 1e4, 0, kAdjacent | kFixedHead | kRotaryDim, {}, "{}", kGptJKeys},
    {"cohere", {8192, 64, 40, 8192}, 5e5, 0, kAdjacent},
    {"cohere2", {8192, 64, 40, 8192}, 1e4, 0, kAdjacent, {Rotating::sliding, Pattern::last_of_period, 4, "sliding_window_pattern"}},
    {"cohere2_moe", {8192, 64, 40, 8192, 128}, 1e4, 0, kAdjacent, {Rotating::sliding_or_dense, Pattern::last_of_period, 4, "sliding_window_pattern"}, "{}", R"({"rope_scaling": []})"},
    {"cwm", {6144, 48, 64, 131072, 128}, 1e6, 0, 0, {}, kCwm},
    {"deepseek_v2", {4096, 32, 32, 2048, 128}, 1e4, 0, kLatent | kAdjacent},
    {"deepseek_v3", {7168, 128, 61, 4096, 128}, 1e4, 0, kLatent | kInterleaveFlag},
    {"deepseek_v32", {7168, 128, 61, 163840, 128}, 1e4, 0, kLatent | kDeinterleave},
    {"diffllama", {2048, 32, 16, 2048}},
    {"doge", {1024, 8, 32, 2048}},
    {"dots1", {4608, 32, 62, 2048}},
    {"emu3_text_model", {4096, 32, 32, 9216}, 1e6},
    {"ernie4_5", {1024, 16, 18, 131072, 128}, 5e5, 0, kAdjacent},
    {"ernie4_5_moe", {2560, 20, 28, 131072}, 5e5, 0, kAdjacent},
    {"ernie4_5_vl_moe_text", {2560, 20, 28, 131072}, 5e5, 0, kAdjacent | kUnscaled | kErnie, {}, R"({"mrope_section": [22, 22, 20]})"},
    {"exaone4", {4096, 32, 32, 2048}, 1e4, 0, 0, kExaone},
    {"exaone_moe", {4096, 32, 32, 2048}, 1e4, 0, 0, kExaone},
    {"falcon", {4544, 71, 32, 2048}, 1e4, 0, kFixedHead, {.gate = "alibi", .open = "false"}},
    {"falcon_h1", {4096, 32, 32, 8192}},
    {"flex_olmo", {4096, 32, 32, 4096}, 5e5},
    {"gemma", {3072, 16, 28, 8192, 256}},
    {"gemma2", {2304, 8, 26, 8192, 256}},
    {"gemma3_text", {2304, 8, 26, 131072, 256}, 1e6, 0, kSplit, {Rotating::all, Pattern::last_of_period, 6, "sliding_window_pattern"}, kGemma3},
    {"gemma3n_text", {2048, 8, 35, 32768, 256}, 1e6, 0, kSplit, {Rotating::all, Pattern::last_of_period, 5}, kGemma3},
    {"gemma4_text", {2304, 8, 30, 131072, 256}, 1e6, 0, kGlobalHead | kNested, {Rotating::all, Pattern::last_and_final_layer, 6}, kGemma4},
    {"gemma4_unified_text", {2304, 8, 30, 262144, 256}, 1e6, 0, kGlobalHead | kNested, {Rotating::all, Pattern::last_and_final_layer, 6}, kGemma4},
    {"glm", {4096, 32, 40, 131072, 128}, 1e4, 0.5, kAdjacent},
    {"glm4", {4096, 32, 40, 131072, 128}, 1e4, 0.5, kAdjacent},
    {"glm4_moe", {4096, 96, 46, 131072}, 1e4, 0.5},
    {"glm4_moe_lite", {2048, 20, 47, 202752, 192}, 1e4, 0, kLatent | kInterleaveFlag | kWholeHead, {}, "{}", R"({"qk_rope_head_dim": ["head_dim", "qk_rope_head_dim"]})"},
    {"glm4v_moe_text", {4096, 96, 46, 65536}, 1e4, 0.5, kSectioned, {}, R"({"mrope_section": [8, 12, 12]})"},
    {"glm4v_text", {4096, 32, 40, 32768}, 1e4, 1, kAdjacent | kFixedHead | kSectioned, {}, R"({"mrope_section": [8, 12, 12]})"},
    {"glm_moe_dsa", {6144, 64, 78, 202752, 192}, 1e4, 0, kLatent | kDeinterleave},
    {"gpt_neox", {6144, 64, 44, 2048}, 1e4, 0.25, kFixedHead, {}, "{}", kNeoXKeys},
    {"gpt_neox_japanese", {2560, 32, 32, 2048}, 1e4, 0, kFixedHead | kWholeHead, {}, "{}", kNeoXKeys},
    {"gpt_oss", {2880, 64, 36, 131072, 64}, 150000, 0, 0, {}, kGptOss},
    {"gptj", {4096, 16, 28, 2048}, 1e4, 0, kAdjacent | kFixedHead | kRotaryDim, {}, "{}", kGptJKeys},
    {"granite", {4096, 32, 32, 2048}},
    {"granite_swa", {2560, 20, 24, 8192}, 1e4, 0, 0, {Rotating::own_base}},
    {"granitemoe", {4096, 32, 32, 2048}},
    {"granitemoe_swa", {4096, 32, 32, 2048}, 1e4, 0, 0, {Rotating::own_base}},
    {"granitemoehybrid", {4096, 32, 32, 2048}, 1e4, 0, 0, {Rotating::full, Pattern::none, 1, "", "position_embedding_type", "rope"}, "{}", R"({"layer_types": ["layers_block_type", "layer_types"]})"},
    {"granitemoeshared", {4096, 32, 32, 2048}},
    {"helium", {2560, 20, 24, 4096, 128}, 1e5, 0, kAdjacent},
    {"hrm_text", {1536, 12, 16, 2048, 128}, 1e4, 0, 0, {}, "{}", R"({"num_hidden_layers": ["num_layers_per_stack", "num_hidden_layers"]})"},
    {"hunyuan_v1_dense", {4096, 32, 32, 2048}, 1e4, 0, kAlpha},
    {"hunyuan_v1_moe", {4096, 32, 32, 2048}, 1e4, 0, kAlpha},
    {"hy_v3", {4096, 64, 80, 131072, 128}, 11158840},
    {"hy_v4", {2816, 32, 34, 262144, 192}, 1e4, 0, kLatent},
    {"hyperclovax", {4096, 32, 32, 2048}},
    {"jais2", {3328, 26, 32, 8192}},
    {"jetmoe", {2048, 32, 12, 4096, 128}, 1e4, 0, 0, {}, "{}", R"({"head_dim": ["head_dim", "kv_channels"]})"},
    {"laguna", {2048, 48, 40, 131072, 128}, 5e5, 1, kNested, {Rotating::all, Pattern::first_of_period, 1}, kLaguna},
    {"lfm2", {2560, 32, 32, 128000}, 1e6, 0, 0, {Rotating::full, Pattern::listed, 1, "full_attn_idxs"}},
    {"lfm2_moe", {2048, 32, 32, 128000}, 1e6, 0, 0, {Rotating::full, Pattern::required}},
    {"llama", {4096, 32, 32, 2048}},
    {"llama4_text", {5120, 40, 48, 131072, 128}, 5e5, 0, kAdjacent | kUnrotatedQueryScale, {Rotating::flagged, Pattern::last_of_period, 4, "no_rope_layer_interval"}},
    {"longcat_flash", {6144, 64, 28, 131072, 128}, 1e7, 0, kLatent | kDeinterleave, {}, "{}", R"({"num_hidden_layers": ["num_layers", "num_hidden_layers"]})"},
    {"mellum", {2304, 32, 28, 131072, 128}, 5e5, 0, kWholeHead | kNested, {Rotating::all, Pattern::first_of_period, 1}, kMellum},
    {"mimo_v2_flash", {4096, 64, 48, 131072, 192}, 5e6, 0.334, kNested, {Rotating::all, Pattern::last_and_layer_0, 6}, kMimo},
    {"minicpm3", {2560, 40, 62, 32768, 64}, 1e4, 0, kLatent, {}, R"({"qk_rope_head_dim": 32})"},
    {"minimax", {4096, 32, 32, 131072}, 1e6, 0, 0, {Rotating::full, Pattern::first_of_period, 2}},
    {"minimax_m2", {3072, 48, 62, 196608, 128}, 5e6, 1},
    {"minimax_m3_vl_text", {6144, 64, 60, 524288, 128}, 5e6, 1},
    {"ministral", {4096, 32, 32, 131072}},
    {"ministral3", {4096, 32, 34, 262144, 128}, 1e4, 0, kQueryScale, {}, kMinistral3},
    {"mistral", {4096, 32, 32, 131072}},
    {"mixtral", {4096, 32, 32, 131072}, 1e6},
    {"mllama_text_model", {4096, 32, 40, 131072}, 5e5, 0, kFixedHead, {Rotating::unlisted, Pattern::every, 1, "cross_attention_layers"}, R"({"cross_attention_layers": [3, 8, 13, 18, 23, 28, 33, 38]})"},
    {"modernbert", {768, 12, 22, 8192}, 1.6e5, 0, kFixedHead | kSplit | kScaledSliding, {Rotating::all, Pattern::first_of_period, 3, "global_attn_every_n_layers"}, kGemma3, kModernBertKeys},
    {"modernbert-decoder", {768, 12, 22, 8192}, 1.6e5, 0, kFixedHead | kSplit | kScaledSliding, {Rotating::all, Pattern::first_of_period, 3, "global_attn_every_n_layers"}, kGemma3, kModernBertKeys},
    {"moshi", {4096, 32, 32, 3000}},
    {"nanochat", {768, 6, 12, 2048}, 1e4, 0, kReversed},
    {"nemotron", {6144, 48, 32, 4096}, 1e4, 0.5},
    {"olmo", {4096, 32, 32, 2048}},
    {"olmo2", {4096, 32, 32, 2048}},
    {"olmo3", {4096, 32, 32, 2048}, 5e5, 0, kSplit, {Rotating::all, Pattern::last_of_period, 4}, R"({"rope_local_base_freq": 5e5})", R"({"rope_local_base_freq": []})"},
    {"olmo_hybrid", {3840, 30, 32, 65536}, 1e4, 0, kNullBaseIsNone, {Rotating::full, Pattern::last_of_period, 4}},
    {"olmoe", {2048, 16, 16, 4096}, 1e4, 0, kFixedHead},
    {"persimmon", {4096, 64, 36, 16384}, 1e4, 0.5, kFixedHead},
    {"phi", {2048, 32, 24, 2048}, 1e4, 0.5},
    {"phi3", {3072, 32, 32, 4096}, 1e4, 1, kPhi3, {}, kPhi3Length},
    {"phi4_multimodal", {3072, 32, 32, 131072}, 1e4, 1, kPhi3, {}, kPhi3Length},
    {"phimoe", {4096, 32, 32, 131072}, 1e6, 0, kPhiMoe},
    {"qwen2", {4096, 32, 32, 32768}},
    {"qwen2_5_vl_text", {8192, 64, 80, 32768}, 1e6, 0, kFixedHead | kSectioned, {}, R"({"mrope_section": [16, 24, 24]})"},
    {"qwen2_moe", {2048, 16, 24, 32768}},
    {"qwen2_vl_text", {8192, 64, 80, 32768}, 1e6, 0, kFixedHead | kSectioned, {}, R"({"mrope_section": [16, 24, 24]})"},
    {"qwen3", {4096, 32, 32, 32768, 128}},
    {"qwen3_5_moe_text", {2048, 16, 40, 32768, 256}, 1e4, 0.25, kInterleaved, kQwenHybrid, R"({"mrope_section": [11, 11, 10]})"},
    {"qwen3_5_text", {4096, 16, 32, 32768, 256}, 1e4, 0.25, kInterleaved, kQwenHybrid, R"({"mrope_section": [11, 11, 10]})"},
    {"qwen3_moe", {2048, 32, 24, 32768}},
    {"qwen3_next", {2048, 16, 48, 32768, 256}, 1e4, 0.25, 0, kQwenHybrid},
    {"qwen3_vl_moe_text", {2048, 16, 24, 128000}, 5e5, 0, kInterleaved, {}, R"({"mrope_section": [24, 20, 20]})"},
    {"qwen3_vl_text", {4096, 32, 32, 128000, 128}, 5e5, 0, kInterleaved, {}, R"({"mrope_section": [24, 20, 20]})"},
    {"qwen4_exp_text", {2048, 16, 40, 32768, 256}, 1e4, 1, kInterleaved, kQwenHybrid, R"({"mrope_section": [11, 11, 10]})"},
    {"recurrent_gemma", {2560, 10, 26, 2048}, 1e4, 0.5, kUnscaled, {Rotating::full, Pattern::cyclic, 1, "block_types"}, R"({"block_types": ["recurrent", "recurrent", "attention"]})"},
    {"seed_oss", {4096, 80, 64, 524288, 128}},
    {"smollm3", {2048, 16, 36, 32768}, 2e6, 0, 0, {Rotating::flagged, Pattern::last_of_period, 4, "no_rope_layer_interval"}},
    {"solar_open", {4096, 64, 48, 131072, 128}, 1e6, 0, kWholeHead},
    {"stablelm", {2560, 32, 32, 4096}, 1e4, 0.25, kFixedHead},
    {"starcoder2", {3072, 24, 30, 4096}},
    {"vaultgemma", {2304, 8, 26, 8192, 256}},
    {"youtu", {2048, 16, 32, 131072, 128}, 1e4, 0, kLatent | kInterleaveFlag},
    {"zamba2", {2560, 32, 54, 4096}, 1e4, 0, kDoubleHead | kLongContextFlag, {Rotating::full, Pattern::listed, 1, "default_hybrid_layers", "use_mem_rope", "true"}, R"({"default_hybrid_layers": [6, 12, 18, 24, 30, 36, 42, 47, 51]})", R"({"layer_types": ["layer_types", "layers_block_type"], "head_dim": ["head_dim", "attention_head_dim"]})"},
    {"zaya", {2048, 8, 40, 131072, 128}, 5e6, 1, kNested, {Rotating::all, Pattern::first_of_period, 1}, kZaya},
};

constexpr Wrapper kWrappers[] = {
    {"emu3", "emu3_text_model"},
    {"ernie4_5_vl_moe", "ernie4_5_vl_moe_text", true},
    {"fuyu", nullptr},
    {"gemma3", "gemma3_text"},
    {"gemma3n", "gemma3n_text"},
    {"gemma4", "gemma4_text"},
    {"gemma4_unified", "gemma4_unified_text"},
    {"glm4v", "glm4v_text", true},
    {"glm4v_moe", "glm4v_moe_text", true},
    {"got_ocr2", nullptr},
    {"idefics3", nullptr},
    {"internvl", nullptr},
    {"llama4", "llama4_text"},
    {"llava", nullptr},
    {"llava_next", nullptr},
    {"llava_onevision", nullptr},
    {"mistral3", nullptr},
    {"mllama", "mllama_text_model"},
    {"qwen2_5_vl", "qwen2_5_vl_text", true},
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
    " bart bert bert-generation big_bird bigbird_pegasus biogpt blenderbot blenderbot-small bloom camembert cpmant"
    " ctrl data2vec-text electra ernie falcon_mamba git gpt-sw3 gpt2 gpt_bigcode gpt_neo inkling_text jamba"
    " kimi_linear mamba mamba2 marian mbart megatron-bert mpt musicgen musicgen_melody mvp nemotron_h openai-gpt"
    " opt pegasus plbart prophetnet reformer rembert roberta roberta-prelayernorm roc_bert rwkv trocr whisper xglm"
    " xlm xlm-roberta xlm-roberta-xl xlnet xlstm xmod zamba albert deberta deberta-v2 distilbert longformer longt5"
    " m2m_100 mpnet mt5 t5 umt5"
    " ";

}  // namespace

std::span<const Family> families() { return kFamilies; }
std::span<const Wrapper> wrappers() { return kWrappers; }
std::span<const Refusal> refusals() { return kRefusals; }

bool has_no_rotary(std::string_view model_type) {
  const std::string word = std::string(" ").append(model_type).append(" ");
  return model_type.find(' ') == std::string_view::npos && kWithoutRotary.find(word) != std::string_view::npos;
}

}  // namespace posenc::config
