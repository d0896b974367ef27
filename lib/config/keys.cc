#include "config/keys.h"

#include <string>

namespace posenc::config {
namespace {

// Keys that bear on positions though no word of theirs says so.
constexpr std::string_view kOtherPositionKeys =
    "attention_factor attn_factor attn_temperature_tuning beta_fast beta_slow dual_chunk_attention_config "
    "global_head_dim hybrid_layer_pattern initial_context_length llama_4_scaling llama_4_scaling_beta long_factor "
    "max_trained_positions original_max_position_embeddings short_factor swa_head_dim";

// Every other key that the reader looks up has one of these words: the type, the sizes and the kinds of layer.
constexpr std::string_view kStructureWords =
    "architectures args attention attn biased bidirectional block blocks causal channels class config context decoder "
    "dense depth dim embd embed embedding embeddings generator head heads hidden interleave layer layers len length lm "
    "local mla model multiplier name op pad patch patches pattern positions radius ratios register replace scale "
    "second sink size type types window";

// Whether a word of the key passes the test. Words are runs of ASCII letters, in lower case.
template <class Test>
bool any_word(std::string_view key, const Test& test) {
  std::string word;
  for (const char byte : key) {
    if (const char lower = static_cast<char>(byte | 0x20); lower >= 'a' && lower <= 'z') {
      word += lower;
    } else if (!word.empty()) {
      if (test(word)) return true;
      word.clear();
    }
  }
  return !word.empty() && test(word);
}

bool has_word(std::string_view key, std::string_view words) {
  return any_word(key, [&](std::string_view word) { return is_among(word, words); });
}

}  // namespace

bool is_among(std::string_view name, std::string_view names) {
  if (name.empty() || name.find(' ') != std::string_view::npos) return false;
  for (size_t at = names.find(name); at != std::string_view::npos; at = names.find(name, at + 1)) {
    const size_t end = at + name.size();
    if ((at == 0 || names[at - 1] == ' ') && (end == names.size() || names[end] == ' ')) return true;
  }
  return false;
}

std::vector<std::string_view> split(std::string_view names) {
  std::vector<std::string_view> each;
  for (size_t at = 0; at < names.size(); at += each.back().size() + 1)
    each.push_back(names.substr(at, names.find(' ', at) - at));
  return each;
}

bool names_a_stack(std::string_view key) {
  return has_word(
             key,
             "audio codec decoder depth dit encoder image img multimodal perceiver qformer speech talker tts video "
             "vision visual vit vq") &&
         !has_word(key, "lora projector quantization");
}

bool names_rotation(std::string_view key) {
  // A fused kernel or a cache changes how a rotation is computed, and not its result.
  return any_word(key,
                  [](std::string_view word) {
                    return word.starts_with("rope") || word.ends_with("rope") || word.starts_with("rotary");
                  }) &&
         !has_word(key, "cache cached dtype flash fuse fused fusion impl kernel");
}

bool names_an_extra(std::string_view key) {
  return key == "attn_temperature_tuning" ||
         has_word(key,
                  "abs absolute alibi dynamic fope learned logn longrope mrope nope ntk relative scaled scaling "
                  "sinusoidal xdrope xpos yarn");
}

bool bears_on_positions(std::string_view key) {
  // "Position" alone is too common (pos_weight, norm_position), and a greatest position changes no angle.
  return names_rotation(key) || is_among(key, kOtherPositionKeys) ||
         has_word(key, "alibi fope logn mscale neox nope ntk relative theta xpos yarn") ||
         (has_word(key, "pos position positional positions") && !has_word(key, "max") &&
          has_word(key,
                   "bias emb embds embed embedding embeddings embeds enc encoding encodings interpolation offset "
                   "scale scaling shift"));
}

bool is_of_another_part(std::string_view key) {
  return has_word(key,
                  "audio comment comments image img indexer label mm multimodal perceiver projector quantization "
                  "remark remarks speech video vision visual vit vq") ||
         is_among(key, "auto_map compression_config task_specific_params");
}

Keep keep_of(std::string_view key) {
  if (bears_on_positions(key)) return Keep::everything;
  return has_word(key, kStructureWords) || names_a_stack(key) ? Keep::value : Keep::nothing;
}

}  // namespace posenc::config
