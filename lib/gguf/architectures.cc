#include "gguf/architectures.h"

#include <algorithm>

namespace posenc::gguf {
namespace {

constexpr Pairing kAdjacent = Pairing::adjacent;
constexpr const char* kAlibi = "it uses ALiBi";
constexpr const char* kBuckets = "it uses T5's relative position buckets";
constexpr const char* kLearned = "it uses a learned table of positions";
constexpr const char* kRecurrent = "its recurrent layers keep the order";

// tests/parity/test_gguf.py holds every row to llama.cpp, and docs/gguf.md lists them.
constexpr Architecture kArchitectures[] = {
    // Meta and Mistral
    {.name = "llama", .pairing = kAdjacent, .factors = Factors::by_scaling_type},
    {.name = "llama4",
     .pairing = kAdjacent,
     .factors = Factors::rope_freqs,
     .rotating = Rotating::three_of_four,
     .sliding = {.window = Window::unless_zero, .period = 4, .rope = SlidingRope::own_base},
     .unrotated_query_scale = {.beta = 0.1, .period = 8192, .offset = 1}},
    {.name = "mistral3",
     .pairing = kAdjacent,
     .factors = Factors::by_scaling_type,
     .yarn = {.log_multiplier_unit = 1, .reads_betas = true},
     .temperature = Temperature::original_context_length},
    {.name = "mistral4",
     .pairing = kAdjacent,
     .latent = true,
     .yarn = {.log_multiplier_unit = 0.1},
     .temperature = Temperature::temperature_length},

    // Qwen
    {.name = "qwen2"},
    {.name = "qwen2moe"},
    {.name = "qwen2vl", .axes = AxisLayout::sectioned},
    {.name = "qwen3"},
    {.name = "qwen3moe"},
    {.name = "qwen3vl", .axes = AxisLayout::interleaved},
    {.name = "qwen3vlmoe", .axes = AxisLayout::interleaved},
    {.name = "qwen3next", .partial = true, .rotating = Rotating::full_attention},
    {.name = "qwen35", .partial = true, .rotating = Rotating::full_attention, .axes = AxisLayout::interleaved},
    {.name = "qwen35moe", .partial = true, .rotating = Rotating::full_attention, .axes = AxisLayout::interleaved},

    // Gemma
    {.name = "gemma"},
    {.name = "gemma2", .sliding = {.window = Window::always, .period = 2, .rope = SlidingRope::own_base}},
    {.name = "gemma3", .sliding = {.window = Window::if_positive, .period = 6, .rope = SlidingRope::local}},
    {.name = "gemma3n", .sliding = {.window = Window::always, .period = 5, .rope = SlidingRope::local}},
    {.name = "gemma4",
     .partial = true,
     .factors = Factors::global_layers,
     .sliding = {.window = Window::always, .rope = SlidingRope::local, .own_sizes = true}},
    {.name = "gemma-embedding", .sliding = {.window = Window::always, .period = 6, .rope = SlidingRope::local}},

    // Other decoders
    {.name = "chatglm", .pairing = kAdjacent, .partial = true},
    {.name = "cohere2",
     .pairing = kAdjacent,
     .partial = true,
     .rotating = Rotating::sliding,
     .sliding = {.window = Window::always, .period = 4}},
    {.name = "command-r", .pairing = kAdjacent},
    {.name = "deepseek2",
     .pairing = kAdjacent,
     .latent = true,
     .yarn = {.log_multiplier_unit = 0.1, .gains_cancel = true},
     .temperature = Temperature::temperature_length},
    {.name = "ernie4_5", .pairing = kAdjacent},
    {.name = "ernie4_5-moe", .pairing = kAdjacent},
    {.name = "falcon"},
    {.name = "glm4", .pairing = kAdjacent, .partial = true, .axes = AxisLayout::sectioned, .axes_optional = true},
    {.name = "glm4moe", .partial = true, .axes = AxisLayout::sectioned, .axes_optional = true},
    {.name = "gpt-oss",
     .sliding = {.window = Window::always, .period = 2, .rope = SlidingRope::own_base},
     .yarn = {.note = "llama.cpp rounds the ends of YaRN's ramp; gpt-oss's config.json tells transformers not to"}},
    {.name = "gptneox", .partial = true},
    {.name = "granite", .pairing = kAdjacent, .factors = Factors::by_scaling_type, .rotating = Rotating::if_finetuned},
    {.name = "granitehybrid",
     .pairing = kAdjacent,
     .partial = true,
     .factors = Factors::rope_freqs,
     .rotating = Rotating::if_finetuned},
    {.name = "granitemoe",
     .pairing = kAdjacent,
     .factors = Factors::by_scaling_type,
     .rotating = Rotating::if_finetuned},
    {.name = "hunyuan-dense"},
    {.name = "hunyuan-moe"},
    {.name = "internlm2", .pairing = kAdjacent},
    {.name = "lfm2"},
    {.name = "lfm2moe"},
    {.name = "minicpm", .pairing = kAdjacent, .factors = Factors::by_scaling_type},
    {.name = "minimax-m2", .partial = true},
    {.name = "nemotron", .partial = true},
    {.name = "olmo2", .sliding = {.window = Window::if_positive, .period = 4, .rope = SlidingRope::unscaled}},
    {.name = "olmoe"},
    {.name = "phi2", .partial = true},
    {.name = "phi3", .partial = true, .factors = Factors::long_and_short},
    {.name = "phimoe", .factors = Factors::long_and_short},
    {.name = "seed_oss"},
    {.name = "smollm3", .pairing = kAdjacent, .rotating = Rotating::three_of_four},
    {.name = "stablelm", .partial = true},
    {.name = "starcoder2"},

    // Encoders
    {.name = "jina-bert-v3"},
    {.name = "modern-bert",
     .sliding = {.window = Window::if_positive, .period = 3, .rope = SlidingRope::local, .global_first = true}},
    {.name = "nomic-bert"},
    {.name = "nomic-bert-moe"},

    // No rotation
    {.name = "bert", .instead = kLearned},
    {.name = "bloom", .instead = kAlibi},
    {.name = "gpt2", .instead = kLearned},
    {.name = "jais", .instead = kAlibi},
    {.name = "jamba", .instead = kRecurrent},
    {.name = "jina-bert-v2", .instead = kAlibi},
    {.name = "mamba", .instead = kRecurrent},
    {.name = "mamba2", .instead = kRecurrent},
    {.name = "mpt", .instead = "it uses ALiBi, or a learned table of positions if attention.max_alibi_bias is 0"},
    {.name = "nemotron_h", .instead = kRecurrent},
    {.name = "nemotron_h_moe", .instead = kRecurrent},
    {.name = "refact", .instead = kAlibi},
    {.name = "rwkv6", .instead = kRecurrent},
    {.name = "rwkv7", .instead = kRecurrent},
    {.name = "starcoder", .instead = kLearned},
    {.name = "t5", .instead = kBuckets},
    {.name = "t5encoder", .instead = kBuckets},
};

}  // namespace

const Architecture* find_architecture(std::string_view name) {
  const Architecture* found = std::ranges::find(kArchitectures, name, &Architecture::name);
  return found == std::end(kArchitectures) ? nullptr : found;
}

}  // namespace posenc::gguf
