// A key that bears on positions is used, repeats what is used, or is refused by name.

#include "config_support.h"

namespace posenc::test {
namespace {

using Catch::Matchers::ContainsSubstring;
using Catch::Matchers::StartsWith;

const std::string kSizes = R"("num_hidden_layers": 4, "hidden_size": 256, "num_attention_heads": 4)";

void is_refused_for(const std::string& key, const std::string& json, const ConfigOptions& options = {}) {
  CAPTURE(json);
  const Status status = parse_rotary_layers(json, options).status();
  CHECK_THAT(status.message(), StartsWith(key + " "));
  CHECK((status.code() == StatusCode::bad_config || status.code() == StatusCode::unsupported));
}

// The notes of every group, as one text.
std::string notes_of(const std::string& json, const ConfigOptions& options = {}) {
  const Result<std::vector<LayerGroup>> groups = parse_rotary_layers(json, options);
  succeeds(groups.status());
  std::string all;
  for (const LayerGroup& group : groups.value()) {
    for (const std::string& note : group.notes) all += note;
  }
  return all;
}

}  // namespace

TEST_CASE("A key that would change the rotation is refused wherever the text model's settings are") {
  const auto [keys, name] = GENERATE(table<std::string, std::string>({
      {R"("rope_traditional": true)", "rope_traditional"},
      {R"("is_neox_style": false)", "is_neox_style"},
      {R"("partial_rotary_factor": 0.5)", "partial_rotary_factor"},
      {R"("rotary_pct": 0.25)", "rotary_pct"},
      {R"("rotary_dim": 32)", "rotary_dim"},
      {R"("rotary_emb_base": 1000)", "rotary_emb_base"},
      {R"("rope_ratio": 50)", "rope_ratio"},
      {R"("rope_local_base_freq": 50)", "rope_local_base_freq"},
      {R"("use_scaled_rope": true)", "use_scaled_rope"},
      {R"("use_dynamic_ntk": true)", "use_dynamic_ntk"},
      {R"("use_rope": false)", "use_rope"},
      {R"("alibi": true)", "alibi"},
      {R"("position_embedding_type": "absolute")", "position_embedding_type"},
      {R"("no_rope_layers": [1, 1, 1, 0])", "no_rope_layers"},
      {R"("nope_layer_interval": 4)", "nope_layer_interval"},
      {R"("Rope-Theta": 500)", "Rope-Theta"},
      {R"("never_seen_rope_trick": false)", "never_seen_rope_trick"},
      {R"("yarn": {"factor": 16})", "yarn.factor"},
      {R"("attention": {"inner": {"rope_theta": 500}})", "attention.inner.rope_theta"},
      {R"("blocks": [7, {"width": 1}, {"rope_theta": 500}])", "blocks[].rope_theta"},
      {R"("rope_scaling": {"factor": 2})", "rope_scaling.factor"},
      {R"("rope_scaling": {"mrope_section": [8, 12, 12]})", "rope_scaling.mrope_section"},
      {R"("rope_scaling": {"type": "yarn", "rope_type": "linear", "factor": 2})", "rope_scaling.type"},
      {R"("rope_scaling": {"type": "linear", "factor": 2, "twist": 3})", "rope_scaling.twist"},
      {R"("rope_scaling": {"type": "linear", "factor": 2, "attn_factor": 0.5})", "rope_scaling.attn_factor"},
      {R"("rope_scaling": {"type": "linear", "factor": 2, "llama_4_scaling_beta": 0.1})",
       "rope_scaling.llama_4_scaling_beta"},
      {R"("max_position_embeddings": 64, "rope_scaling": {"type": "dynamic", "factor": 2, "alpha": 9})",
       "rope_scaling.alpha"},
      {R"("max_position_embeddings": 64, "rope_scaling": {"type": "yarn", "factor": 2, "mscale": 0.7})",
       "rope_scaling.mscale"},
      {R"("original_max_position_embeddings": 128,
          "rope_scaling": {"type": "yarn", "factor": 2, "original_max_position_embeddings": 64})",
       "rope_scaling.original_max_position_embeddings"},
      {R"("rope_theta": 500, "rope_parameters": {"rope_theta": 600})", "rope_theta"},
  }));
  const std::string settings = kSizes + ", " + keys;
  is_refused_for(name, config("llama", settings));
  is_refused_for(name, config("llama", settings), {.layer = 1});
  is_refused_for(name, config("novel", settings), {.family = "llama"});
  is_refused_for("text_config." + name, config("llava", R"("text_config": )" + config("llama", settings)));
}

TEST_CASE("A key that repeats what is used, is switched off, or is about another part changes nothing") {
  const std::string keys = GENERATE(
      R"("rope_traditional": false, "rope_interleaved": false, "is_neox_style": true)",
      R"("rotary_emb_base": 100, "rotary_dim": 4, "rotary_pct": 1.0, "partial_rotary_factor": 1, "rope_ratio": 1)",
      R"("position_embedding_type": "rope", "use_rope": true, "no_rope_layers": [1, 1])",
      R"("alibi": false, "use_dynamic_ntk": false, "use_mrope": false, "rotary_emb_scale_base": null, "yarn": {})",
      R"("rope_parameters": {"rope_theta": 100, "rope_type": "default", "type": "default", "factor": 1})",
      R"("rope_scaling": {"comment": "none yet"}, "original_max_position_embeddings": 4096)",
      R"("vision_config": {"rope_theta": 7}, "label2id": {"rope": 3}, "quantization_config": {"rotary_emb": 8})",
      R"("fuse_rope": true, "pos_weight": 2, "properties": 1, "routed_scaling_factor": 2.5)");
  CAPTURE(keys);
  CHECK(frequencies(config("llama", R"("num_hidden_layers": 2, "head_dim": 4, "rope_theta": 100, )" + keys)) ==
        Values{1, 0.1});
}

TEST_CASE("A repeated key is held to the layers that it is about") {
  const std::string parameters = R"("rope_parameters": {"full_attention": {"rope_theta": 900},
      "sliding_attention": {"rope_theta": 400, "factor": 1}}, "head_dim": 4, )";
  const std::string json = config("gemma3_text", parameters + R"("rope_theta": 900, "rope_local_base_freq": 400)");
  CHECK(spec_of(json, {.layer = 0}).base == 400);
  CHECK(spec_of(json, {.layer = 5}).base == 900);
  is_refused_for("rope_theta", config("gemma3_text", parameters + R"("rope_theta": 400)"));
  is_refused_for("swa_rope_theta", config("gemma3_text", parameters + R"("swa_rope_theta": 900)"));
  const std::string saved = R"("num_hidden_layers": 2, "rope_parameters": {"full_attention": {"rope_theta": 9},
      "sliding_attention": {"rope_theta": 4}}, "hybrid_layer_pattern": )";
  is_refused_for("hybrid_layer_pattern", config("mimo_v2_flash", saved + "[1, 0]"));
  succeeds(failure(config("mimo_v2_flash", saved + "[0, 1]"), {.layer = 0}));
}

TEST_CASE("A layer needs no length for another layer's schedule") {
  const std::string json = config("gemma3_text", R"("rope_scaling": {"rope_type": "dynamic", "factor": 2})");
  CHECK(spec_of(json, {.layer = 0}).scaling.schedule == Schedule::none);
  refused(failure(json, {.layer = 5}), StatusCode::invalid_argument, "give a length");
}

TEST_CASE("A key beside text_config must agree, unless text_config has its own") {
  is_refused_for("rope_theta", config("qwen2_vl", R"("rope_theta": 500, "text_config": {})"));
  CHECK(spec_of(config("qwen2_vl", R"("rope_theta": 500, "text_config": {"rope_theta": 600})")).base == 600);
  CHECK(spec_of(config("qwen2_vl", R"("rope_theta": 1e6, "text_config": {})")).base == 1e6);
}

TEST_CASE("A leftover key is accepted only in the family that ships it") {
  succeeds(failure(config("modernbert", R"("position_embedding_type": "absolute")"), {.layer = 0}));
  is_refused_for("position_embedding_type", config("modernbert", R"("position_embedding_type": "alibi")"));
}

TEST_CASE("A borrowed family lends no sizes") {
  const auto [family, keys, missing] = GENERATE(table<const char*, std::string, const char*>({
      {"llama", "", "num_hidden_layers"},
      {"llama", R"("dim": 512, "n_heads": 4, "n_layers": 2, "head_dim": 128)", "num_hidden_layers"},
      {"llama", R"("num_hidden_layers": 2, "num_attention_heads": 4)", "hidden_size"},
      {"falcon", R"("num_hidden_layers": 2, "hidden_size": 512)", "num_attention_heads"},
      {"gemma", kSizes, "head_dim"},
      {"gptj", kSizes, "rotary_dim"},
      {"deepseek_v3", kSizes + R"(, "qk_rope_head_dim": 16)", "qk_nope_head_dim"},
      {"llama", kSizes + R"(, "rope_scaling": {"type": "yarn", "factor": 2})", "max_position_embeddings"},
  }));
  refused(failure(config("novel", keys), {.family = family}), StatusCode::bad_config,
          std::string(missing) + " is missing");
}

TEST_CASE("A borrowed family takes the sizes under their older names") {
  const std::string sizes = R"("n_layer": 3, "n_embd": 96, "n_head": 4)";
  const std::vector<LayerGroup> groups = parse_rotary_layers(config("novel", sizes), {.family = "llama"}).value();
  CHECK(groups[0].layers == std::vector<int64_t>{0, 1, 2});
  CHECK(groups[0].spec->head_dim == 24);
  is_refused_for("n_layer", config("llama", sizes));
  is_refused_for("layer_types[1]",
                 config("novel", sizes + R"(, "layer_types": ["full_attention", "mamba", "full_attention"])"),
                 {.family = "llama"});
}

TEST_CASE("A borrowed family's default does not turn a file's rotation off") {
  is_refused_for("rope_theta", config("novel", kSizes + R"(, "rope_theta": 500)"), {.family = "zamba2"});
}

TEST_CASE("Naming a file's own family keeps its defaults") {
  CHECK(spec_of(config("gemma"), {.family = "gemma"}).head_dim == 256);
  CHECK(spec_of(config("gemma3", R"("text_config": {})"), {.layer = 0, .family = "gemma3_text"}).head_dim == 256);
}

TEST_CASE("No rotary encoding is said only when no key speaks of one") {
  const auto [type, keys, name] = GENERATE(table<const char*, const char*, std::string>({
      {"bert", R"("position_embedding_type": "rotary")", "position_embedding_type"},
      {"bert", R"("position_embedding_type": "absolute", "rope_theta": 1000)", "rope_theta"},
      {"gpt2", R"("rotary_emb_fraction": 0.5)", "rotary_emb_fraction"},
      {"mpt", R"("attn_config": {"alibi": false, "rope": true})", "attn_config.rope"},
      {"xlm-roberta", R"("rotary_emb_base": 500)", "rotary_emb_base"},
      {"kimi_linear", R"("mla_use_nope": false)", "mla_use_nope"},
      {"granitemoehybrid", R"("position_embedding_type": "rotary")", "position_embedding_type"},
      {"bert", R"("position_embedding_type": "relative_key")", ""},
      {"gpt2", R"("rotary_emb_fraction": 0, "rotary_emb_base": 10000)", ""},
      {"mpt", R"("attn_config": {"rope": false, "rope_theta": 10000, "rope_hf_config": {"factor": 1}})", ""},
      {"xlm-roberta", R"("position_embedding_type": "absolute", "rotary_emb_base": 500)", ""},
      {"nemotron_h", R"("rope_theta": 10000, "partial_rotary_factor": 1.0)", ""},
      {"falcon", R"("alibi": true, "rope_theta": 500)", ""},
  }));
  CAPTURE(type, keys);
  if (name.empty()) {
    refused(failure(config(type, keys)), StatusCode::no_rotary, "no rotary encoding");
  } else {
    is_refused_for(name, config(type, keys));
  }
}

TEST_CASE("A key whose meaning is settled is honoured, with a note on transformers") {
  SECTION("attn_factor multiplies YaRN's magnitude") {
    const std::string keys = R"("rope_scaling": {"type": "yarn", "factor": 8, "attn_factor": 0.5)";
    CHECK(close(make(spec_of(config("qwen3", keys + "}"))).magnitude(), 0.5 * (1 + 0.1 * std::log(8))));
    CHECK_THAT(notes_of(config("qwen3", keys + "}")), StartsWith("rope_scaling.attn_factor"));
    is_refused_for("rope_scaling.attn_factor", config("qwen3", keys + R"(, "attention_factor": 0.9})"));
  }
  SECTION("OLMo 3 has one base") {
    CHECK(spec_of(config("olmo3", R"("rope_theta": 2e6)")).base == 2e6);
    CHECK_THAT(notes_of(config("olmo3", R"("rope_theta": 2e6)")), ContainsSubstring("sliding layers"));
    CHECK(notes_of(config("olmo3", R"("rope_theta": 5e5)")).empty());
  }
  SECTION("MiniMax gives its span in channels") {
    CHECK(spec_of(config("minimax_m2", R"("rotary_dim": 32)")).rotary_dim == 32);
    CHECK_THAT(notes_of(config("minimax_m2", R"("rotary_dim": 32)")), StartsWith("rotary_dim"));
    CHECK(notes_of(config("minimax_m2", R"("rotary_dim": 32, "partial_rotary_factor": 0.25)")).empty());
    is_refused_for("rotary_dim", config("minimax_m2", R"("rotary_dim": 32, "partial_rotary_factor": 0.5)"));
  }
  SECTION("XLM-RoBERTa rotates when it says so") {
    const std::string keys = R"("hidden_size": 8, "num_attention_heads": 2, "rotary_emb_base": 400,
        "position_embedding_type": "rotary")";
    CHECK(frequencies(config("xlm-roberta", keys)) == Values{1, 0.05});
    CHECK_THAT(notes_of(config("xlm-roberta", keys)), ContainsSubstring("own code"));
  }
  SECTION("A flat Fuyu file is a Persimmon") {
    const std::string json = config("fuyu", R"("hidden_size": 16, "num_attention_heads": 2, "rope_theta": 400)");
    CHECK(frequencies(json) == Values{1, 0.05});
    CHECK_THAT(notes_of(json), StartsWith("rope_theta"));
  }
  SECTION("PhiMoE takes its long factors past the original length") {
    const std::string json = config("phimoe", R"("head_dim": 2, "rope_scaling": {"type": "longrope",
        "short_factor": [2], "long_factor": [8], "short_mscale": 1.25, "long_mscale": 1.5,
        "original_max_position_embeddings": 16})");
    CHECK(frequencies(json, {.length = 17}) == Values{0.125});
    CHECK(make(spec_of(json, {.length = 17})).magnitude() == 1.5);
    CHECK_THAT(notes_of(json, {.length = 17}), StartsWith("rope_scaling.long_factor"));
    CHECK(notes_of(json, {.length = 16}).empty());
  }
  SECTION("Hunyuan keeps its alpha at any length") {
    const std::string json = config("hunyuan_v1_dense", R"("head_dim": 4, "rope_theta": 100, "rope_scaling":
        {"type": "dynamic", "alpha": 2, "factor": 1, "beta_fast": 32, "beta_slow": 1, "mscale": 1})");
    CHECK(close(frequencies(json, {.length = 1 << 20})[1], 0.05));  // the base is 100 * 2^2
    CHECK_THAT(notes_of(json, {.length = 1 << 20}), StartsWith("rope_scaling.alpha"));
  }
  SECTION("truncate counts in a model with layer types") {
    const std::string json =
        config("olmo3", R"("rope_scaling": {"rope_type": "yarn", "factor": 8, "truncate": false})");
    CHECK_FALSE(spec_of(json, {.layer = 3}).scaling.truncate);
    CHECK_THAT(notes_of(json), StartsWith("rope_scaling.truncate"));
  }
}

}  // namespace posenc::test
