#include <algorithm>
#include <cmath>

#include "config/quirks/quirks.h"
#include "config/rotary.h"
#include "frequency/schedules.h"

namespace posenc::config {
namespace {

// LongRoPE's factor, in code that takes it from the two lengths and reads no key for it or for the magnitude.
void check_factor_from_lengths(Draft& draft) {
  const Scaling& s = draft.spec.scaling;
  if (s.schedule != Schedule::longrope) return;
  if (s.factor != static_cast<double>(draft.max_positions()) / static_cast<double>(s.original_length))
    draft.own["factor"].fail("would be ignored by this model's code, which divides its two lengths");
  if (s.attention_factor != 0) draft.own["attention_factor"].fail("would be ignored by this model's code");
}

// Empty for a layer without attention.
std::optional<Object> attention_of_block(const Model& model, int64_t index) {
  const Field block = model["block_configs"][index];
  if (!block) block.fail("is missing");
  Object attention(block.member("attention"));
  for (const char* key : {"llama4", "mamba"}) {
    if (attention[key]) attention[key].fail("is a kind of block that is not read", StatusCode::unsupported);
  }
  if (attention["no_op"].flag_or(false) || attention["replace_with_linear"].flag_or(false)) return std::nullopt;
  return attention;
}

}  // namespace

// Only the code beside the file says whether it rotates, and there are two sizes.
void baichuan_check(Draft& draft) {
  if (draft.model.hidden_size() != 4096)
    draft.model["hidden_size"].fail("must be 4096 (7B, rotary) or 5120 (13B, ALiBi), or name a family");
}

// ChatGLM2 divides positions by it. ChatGLM3, with the same keys and vocabulary, and GLM-4 multiply the base.
void chatglm_ratio(Draft& draft) {
  constexpr int64_t kGlm4Vocabulary = 151552;
  const Model& model = draft.model;
  const double ratio = model["rope_ratio"].positive_or(1);
  if (ratio == 1) return;
  const auto is_named = [&](const char* name) {
    return model["_name_or_path"] && model["_name_or_path"].text().find(name) != std::string_view::npos;
  };
  if (model["padded_vocab_size"].integer_or(0, 0, kMaxLength) >= kGlm4Vocabulary || is_named("chatglm3")) {
    draft.spec.base *= ratio;
  } else if (is_named("chatglm2")) {
    draft.spec.scaling = {.schedule = Schedule::linear, .factor = ratio};
  } else {
    model["rope_ratio"].fail("differs in meaning by version; put chatglm2 or chatglm3 in _name_or_path");
  }
}

void flash_attention_pairing(Draft& draft) {
  if (draft.model["rotary_emb_interleaved"].flag_or(false)) draft.spec.pairing = Pairing::adjacent;
}

// Pair i of n is slower by factor^(((i + 1) / n)^mixed_b), at every length.
void gte_scaling(Draft& draft) {
  if (draft.schedule() != "default" || !draft.type_field() || draft.type_field().text() != "ntk") return;
  const double factor = draft.own["factor"].positive();
  if (factor < 1) draft.own["factor"].fail("must be at least 1");
  const double power = draft.own["mixed_b"].positive_or(1);
  const int64_t pairs = draft.spec.rotary_dim / 2;
  for (int64_t i = 1; i <= pairs; ++i)
    draft.spec.divisors.push_back(
        std::pow(factor, std::pow(static_cast<double>(i) / static_cast<double>(pairs), power)));
}

void internlm_scaling(Draft& draft) {
  const Field type = draft.model["rotary.type"];
  if (!type || type.text() == "origin") return;
  if (type.text() != "dynamic") type.fail("must be origin or dynamic");
  draft.spec.scaling = {.schedule = Schedule::dynamic_ntk,
                        .factor = draft.model["rotary.scaling_factor"].positive_or(1),
                        .original_length = draft.max_positions(),
                        .length = draft.length_for(type)};
}

// 1 is a sliding layer.
Flags mimo_pattern(const Model& model) {
  return layers_where(model, [&](int64_t index) { return model["hybrid_layer_pattern"][index].integer(0, 1) == 0; });
}

void mimo_layers(const Model& model, Layers layers) {
  for (Layer& layer : layers) {
    if (layer.full) continue;
    layer.base = model["swa_rope_theta"].positive_or(0);
    layer.head_dim = model["swa_head_dim"].integer_or(0, 2, kMaxChannels);
  }
}

// Its table is made once, for max_position_embeddings, so that length picks LongRoPE's factors.
void minicpm_scaling(Draft& draft) {
  read_scaling(draft);
  check_factor_from_lengths(draft);
  Scaling& s = draft.spec.scaling;
  if (s.schedule != Schedule::longrope) return;
  s.length = std::max(s.length, draft.max_positions());
  if (draft.max_positions() > s.original_length || s.short_factors == s.long_factors) draft.needs_length.reset();
}

void nemotron_nas_layers(const Model& model, Layers layers) {
  for (int64_t i = 0; i < std::ssize(layers); ++i)
    layers[i].attends = layers[i].rotates = attention_of_block(model, i).has_value();
}

void nemotron_nas_windows(const Model& model, Layers layers) {
  for (int64_t i = 0; i < std::ssize(layers); ++i) {
    const std::optional<Object> attention = attention_of_block(model, i);
    if (!attention) continue;
    if (const Field sinks = (*attention)["num_sink_tokens"])
      sinks.fail("asks for a cache with sinks, which is not read", StatusCode::unsupported);
    layers[i].window = (*attention)["window_length"].integer_or(0, 1, kMaxLength);
  }
}

void nomic_scaling(Draft& draft) {
  const Field key = draft.model["rotary_scaling_factor"];
  const double factor = key.not_negative_or(0);
  if (factor == 0) return read_scaling(draft);
  draft.spec.scaling = {.schedule = Schedule::dynamic_ntk,
                        .factor = factor,
                        .original_length = draft.model["max_trained_positions"].integer_or(2048, 2, kMaxLength),
                        .length = draft.length_for(key)};
}

// Each list has its own magnitude, and the short one's default is 1.
void phi3_small_scaling(Draft& draft) {
  read_scaling(draft);
  Scaling& s = draft.spec.scaling;
  if (s.schedule == Schedule::none) {
    if (const double scale = draft.model["rope_position_scale"].positive_or(1); scale != 1)
      s = {.schedule = Schedule::linear, .factor = 1 / scale};
    return;
  }
  check_factor_from_lengths(draft);
  const auto magnitude = [&](const Field& key, double by_default) {
    key.pass_over_if(-1);  // which means absent
    return key && !key.peek()->is(-1) ? key.positive() : by_default;
  };
  const double if_long = magnitude(draft.own["long_mscale"], 0);
  const double if_short = magnitude(draft.own["short_mscale"], 1);
  s.attention_factor = s.length > s.original_length ? if_long : if_short;
}

// Under the name "yarn", LongRoPE has YaRN's magnitude.
void phi3_vision_scaling(Draft& draft) {
  read_scaling(draft);
  check_factor_from_lengths(draft);
  Scaling& s = draft.spec.scaling;
  if (s.schedule == Schedule::longrope && s.factor > 1 && draft.type_field().text() == "yarn")
    s.attention_factor = detail::yarn_gain(s.factor, 1);
}

// NTK-alpha, with alpha 3 up to twice the trained length, 7 up to four times, and so on.
void qwen_scaling(Draft& draft) {
  const Field ntk = draft.model["use_dynamic_ntk"];
  const Field log_n = draft.model["use_logn_attn"];
  const bool has_ntk = ntk.flag_or(true);
  const bool has_log_n = log_n.flag_or(true);
  if (!has_ntk && !has_log_n) return;
  const int64_t trained = draft.max_positions();
  const int64_t length = draft.length_for(has_ntk ? ntk : log_n);
  Scaling& s = draft.spec.scaling;
  if (length <= trained) {  // it changes no frequency, and refuses the later positions
    s = {.schedule = Schedule::dynamic_ntk, .original_length = trained, .length = length};
    return;
  }
  const double doublings = std::ceil(std::log2(static_cast<double>(length) / static_cast<double>(trained)));
  if (has_ntk) s = {.schedule = Schedule::ntk_alpha, .factor = std::exp2(doublings + 1) - 1};
  if (has_log_n)
    draft.lacks.push_back(log_n.name() + " multiplies a query past seq_length by ln(position + 1) / ln(seq_length)");
}

}  // namespace posenc::config
