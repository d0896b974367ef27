// The GGUF reader on metadata written out here. tests/parity/test_gguf.py holds each architecture to llama.cpp.

#include "posenc/gguf.h"

#include <numbers>

#include "config_support.h"

namespace posenc::test {
namespace {

using Catch::Matchers::ContainsSubstring;
using Catch::Matchers::StartsWith;
using Layers = std::vector<int64_t>;
using Numbers = std::map<std::string, double>;

// Eight layers with heads of 8. At the default base their pairs turn at 1, 0.1, 0.01 and 0.001 radians a position.
GgufMetadata model(const std::string& name, Numbers numbers = {}, const std::string& scaling = "") {
  numbers.insert({{"block_count", 8}, {"context_length", 4096}, {"embedding_length", 32}, {"attention.head_count", 4}});
  GgufMetadata metadata{.strings = {{"general.architecture", name}, {"general.type", "model"}}};
  const std::string prefix = name + ".";
  for (const auto& [key, number] : numbers) metadata.numbers[prefix + key] = number;
  if (!scaling.empty()) metadata.strings[prefix + "rope.scaling.type"] = scaling;
  return metadata;
}

GgufMetadata with_array(GgufMetadata metadata, const std::string& key, const std::vector<double>& values) {
  metadata.numbers.erase(key);
  metadata.arrays[key] = values;
  return metadata;
}

std::vector<LayerGroup> groups_of(const GgufMetadata& metadata, const ConfigOptions& options = {}) {
  const Result<std::vector<LayerGroup>> groups = read_gguf_layers(metadata, options);
  succeeds(groups.status());
  return groups.value();
}

RotarySpec first_spec(const GgufMetadata& metadata, const ConfigOptions& options = {}) {
  return groups_of(metadata, options).at(0).spec.value();
}

void turns_at(const RotarySpec& spec, const Values& frequencies, double magnitude = 1) {
  const Rotary rotary = make(spec);
  CAPTURE(rotary.frequencies(), rotary.magnitude());
  CHECK(std::ranges::equal(rotary.frequencies(), frequencies, close));
  CHECK(close(rotary.magnitude(), magnitude));
}

void refuses(const GgufMetadata& metadata, const std::string& start, StatusCode code = StatusCode::bad_config,
             const ConfigOptions& options = {}) {
  const Status status = read_gguf_layers(metadata, options).status();
  CHECK_THAT(status.message(), StartsWith(start));
  CHECK(status.code() == code);
}

}  // namespace

TEST_CASE("GGUF: the architecture gives the pairing, and the keys the sizes and the base") {
  const std::vector<LayerGroup> llama = groups_of(model("llama"));
  REQUIRE(llama.size() == 1);
  CHECK(llama[0].layers == Layers{0, 1, 2, 3, 4, 5, 6, 7});
  CHECK(llama[0].spec->pairing == Pairing::adjacent);
  turns_at(*llama[0].spec, {1, 0.1, 0.01, 0.001});

  const RotarySpec qwen = first_spec(model("qwen3", {{"attention.key_length", 6}, {"rope.freq_base", 1e6}}));
  CHECK(qwen.pairing == Pairing::half);
  turns_at(qwen, {1, 1e-2, 1e-4});

  const RotarySpec phi = first_spec(model("phi2", {{"rope.dimension_count", 4}}));
  CHECK(phi.head_dim == 8);
  turns_at(phi, {1, 0.01});
  CHECK(first_spec(with_array(model("llama"), "llama.attention.head_count", {2, 4, 4, 4, 4, 4, 4, 4})).head_dim == 16);
}

TEST_CASE("GGUF: linear scaling, frequency factors and YaRN") {
  GgufMetadata llama = model("llama", {{"rope.scale_linear", 2}});
  llama.rope_freqs = {1, 1, 5, 10};
  turns_at(first_spec(llama), {0.5, 0.05, 0.001, 0.00005});

  // In 4,096 positions, pair 1.3 turns 32 times and pair 2.8 once. So the ramp runs from pair 1 to pair 3.
  const Numbers yarn = {{"rope.scaling.factor", 4}, {"rope.scaling.attn_factor", 2}};
  turns_at(first_spec(model("qwen2", yarn, "yarn")), {1, 0.1, 0.00625, 0.00025}, 2 * (1 + 0.1 * std::log(4)));
  CHECK_THAT(groups_of(model("gpt-oss", yarn, "yarn"))[0].notes.at(0), ContainsSubstring("transformers"));
}

TEST_CASE("GGUF: LongRoPE needs a length and both of its tensors") {
  GgufMetadata phi = model("phi3", {{"rope.scaling.original_context_length", 512}, {"rope.scaling.attn_factor", 1.5}});
  refuses(phi, "the tensor rope_factors_long.weight is missing");
  phi.rope_factors_long = {10, 10, 10, 10};
  refuses(phi, "the tensor rope_factors_short.weight is missing");
  phi.rope_factors_short = {1, 1, 2, 2};
  refuses(phi, "LongRoPE", StatusCode::invalid_argument);
  turns_at(first_spec(phi, {.length = 512}), {1, 0.1, 0.005, 0.0005}, 1.5);
  turns_at(first_spec(phi, {.length = 513}), {0.1, 0.01, 0.001, 0.0001}, 1.5);
  phi.numbers["phi3.rope.scaling.factor"] = 2;
  refuses(phi, "phi3.rope.scaling.factor", StatusCode::unsupported, {.length = 1});
}

TEST_CASE("GGUF: sliding layers") {
  const GgufMetadata gemma =
      model("gemma3", {{"attention.sliding_window", 512}, {"rope.freq_base", 1e8}, {"rope.scaling.factor", 8}});
  const std::vector<LayerGroup> groups = groups_of(gemma);
  REQUIRE(groups.size() == 2);
  turns_at(*groups[0].spec, {1, 0.1, 0.01, 0.001});
  CHECK(groups[1].layers == Layers{5});
  turns_at(*groups[1].spec, {0.125, 0.125e-2, 0.125e-4, 0.125e-6});

  const std::string pattern = "gemma3.attention.sliding_window_pattern";
  CHECK(groups_of(with_array(gemma, pattern, {1, 0, 0, 1, 1, 1, 1, 1}))[1].layers == Layers{1, 2});
  refuses(with_array(gemma, pattern, {1, 0}), pattern + " must have a value for each of 8 layers");
  CHECK(groups_of(model("gemma2")).size() == 1);
}

TEST_CASE("GGUF: layers with no rotation") {
  const auto unrotated = [](const GgufMetadata& metadata) {
    for (const LayerGroup& group : groups_of(metadata)) {
      if (!group.spec) return group.layers;
    }
    return Layers{};
  };
  const std::vector<double> marks = {0, 1, 1, 0, 1, 1, 1, 1};
  CHECK(unrotated(model("smollm3")) == Layers{3, 7});
  CHECK(unrotated(model("llama4", {{"attention.sliding_window", 0}})).empty());
  CHECK(unrotated(model("qwen3next")) == Layers{0, 1, 2, 4, 5, 6});
  CHECK(unrotated(with_array(model("lfm2"), "lfm2.attention.head_count_kv", marks)) == Layers{0, 3});
  CHECK(unrotated(with_array(model("qwen3next"), "qwen3next.attention.recurrent_layers", marks)) ==
        Layers{1, 2, 4, 5, 6, 7});
  CHECK(groups_of(model("glm4moe", {{"nextn_predict_layers", 1}}))[0].layers == Layers{0, 1, 2, 3, 4, 5, 6});
  CHECK(close(first_spec(model("llama4")).unrotated_query_scale.at(8191), 1 + 0.1 * std::numbers::ln2));
}

TEST_CASE("GGUF: DeepSeek's span is trailing, and YaRN's gain is on its softmax") {
  const Numbers keys = {{"attention.key_length", 520},
                        {"attention.key_length_mla", 24},
                        {"rope.dimension_count", 8},
                        {"rope.scaling.factor", 4},
                        {"rope.scaling.yarn_log_multiplier", 0.07}};
  const RotarySpec spec = first_spec(model("deepseek2", keys, "yarn"));
  CHECK(spec.head_dim == 24);
  CHECK(spec.span == Span::trailing);
  turns_at(spec, {1, 0.1, 0.00625, 0.00025});
  CHECK(close(spec.softmax_factor, std::pow(1 + 0.07 * std::log(4), 2)));
}

TEST_CASE("GGUF: M-RoPE's sections") {
  const auto sectioned = [](const std::string& name, const std::vector<double>& sections) {
    return with_array(model(name), name + ".rope.dimension_sections", sections);
  };
  const RotarySpec glm = first_spec(sectioned("glm4", {2, 1, 1, 0}));
  CHECK(glm.pairing == Pairing::half);
  CHECK(glm.axes.layout == AxisLayout::sectioned);
  CHECK(glm.axes.sections == Layers{2, 1, 1});
  CHECK(first_spec(sectioned("qwen3vl", {2, 1, 1, 0})).axes.layout == AxisLayout::interleaved);
  CHECK(first_spec(sectioned("qwen3vl", {2, 2, 0, 0})).axes.pair_axes == Layers{0, 1, 3, 0});
  refuses(sectioned("qwen2vl", {2, 1, 1}), "qwen2vl.rope.dimension_sections must have 4");
  refuses(sectioned("qwen2vl", {2, 2, 2, 0}), "qwen2vl.rope.dimension_sections must sum to the 4 pairs");
  refuses(sectioned("qwen2", {2, 1, 1, 0}), "qwen2.rope.dimension_sections", StatusCode::unsupported);
  refuses(model("qwen2vl"), "qwen2vl.rope.dimension_sections is missing");
}

TEST_CASE("GGUF: the options") {
  const std::vector<LayerGroup> one = groups_of(model("smollm3"), {.layer = 3});
  REQUIRE(one.size() == 1);
  CHECK(one[0].layers == Layers{3});
  CHECK(!one[0].spec);
  refuses(model("llama"), "layer is 8", StatusCode::invalid_argument, {.layer = 8});
  refuses(model("llama"), "layer is -1", StatusCode::invalid_argument, {.layer = -1});
  refuses(model("llama"), "length is 0", StatusCode::invalid_argument, {.length = 0});
  refuses(model("llama"), "family is \"lama\"", StatusCode::invalid_argument, {.family = "lama"});
  const RotarySpec borrowed = first_spec(model("novel", {{"rope.freq_base", 16}}), {.family = "llama"});
  CHECK(borrowed.pairing == Pairing::adjacent);
  turns_at(borrowed, {1, 0.5, 0.25, 0.125});
}

TEST_CASE("GGUF: what is not a rotary model is told apart") {
  refuses(model("novel\x1b"), R"(general.architecture is "novel\x1b")", StatusCode::unsupported);
  refuses(model("bloom"), "\"bloom\" has no rotary encoding: it uses ALiBi", StatusCode::no_rotary);
  refuses(model("t5"), "\"t5\" has no rotary encoding: it uses T5", StatusCode::no_rotary);
  refuses(model("gpt2"), "\"gpt2\" has no rotary encoding: it uses a learned", StatusCode::no_rotary);
  refuses(model("granite", {{"rope.scaling.finetuned", 0}}), "granite.rope.scaling.finetuned", StatusCode::no_rotary);
  refuses(model("clip"), "general.architecture is \"clip\": this is a vision", StatusCode::unsupported);
  refuses({}, "general.architecture is missing");
  GgufMetadata lora = model("llama");
  lora.strings["general.type"] = "adapter";
  refuses(lora, "general.type is \"adapter\"", StatusCode::unsupported);
}

TEST_CASE("GGUF: a key that bears on positions is used, repeats what is used, or is refused") {
  const auto [key, same, other] = GENERATE(table<std::string, double, double>({
      {"rope.scaling.yarn_beta_fast", 32, 1},
      {"rope.scaling.yarn_beta_slow", 1, 2},
      {"rope.scaling.yarn_ext_factor", 1, 0.5},
      {"rope.scaling.yarn_attn_factor", 1.1386294, 0.878},
      {"rope.scaling.yarn_log_multiplier", 0, 0.1},
      {"rope.scale_linear", 4, 2},
      {"rope.freq_base_swa", 10000, 500},
      {"rope.dimension_count", 8, 4},
      {"rope.dimension_count_swa", 8, 4},
      {"attention.max_alibi_bias", 0, 8},
      {"attention.temperature_scale", 0, 0.1},
  }));
  CAPTURE(key);
  succeeds(read_gguf_layers(model("qwen3", {{"rope.scaling.factor", 4}, {key, same}}, "yarn")).status());
  refuses(model("qwen3", {{"rope.scaling.factor", 4}, {key, other}}, "yarn"), "qwen3." + key + " is ");
}

TEST_CASE("GGUF: unknown keys, schedules and tensors are refused") {
  for (const std::string key : {"rope.scaling.alpha", "rope.local.freq_base", "attention.rope_pattern"})
    refuses(model("llama", {{key, 1}}), "llama." + key, StatusCode::unsupported);
  succeeds(read_gguf_layers(model("llama", {{"vision.rope.freq_base", 1}, {"expert_count", 8}})).status());
  refuses(model("llama", {}, "dynamic"), "llama.rope.scaling.type is \"dynamic\"", StatusCode::unsupported);
  refuses(model("qwen2", {}, "longrope"), "qwen2.rope.scaling.type", StatusCode::unsupported);
  refuses(model("llama", {{"rope.scaling.factor", 2}}, "none"), "llama.rope.scaling.factor is 2");
  GgufMetadata qwen = model("qwen2");
  qwen.rope_freqs = {1, 1, 1, 1};
  refuses(qwen, "the tensor rope_freqs.weight", StatusCode::unsupported);
}

TEST_CASE("GGUF: a bad value is refused by its key") {
  const std::string key = GENERATE("block_count", "nextn_predict_layers", "embedding_length", "attention.head_count",
                                   "attention.head_count_kv", "attention.key_length", "attention.sliding_window",
                                   "attention.sliding_window_pattern", "rope.dimension_count", "rope.freq_base",
                                   "rope.freq_base_swa", "rope.scaling.factor", "rope.scaling.attn_factor",
                                   "rope.scaling.original_context_length", "rope.scaling.finetuned");
  const std::string name = "gemma3." + key;
  GgufMetadata gemma = model("gemma3", {{"attention.sliding_window", 512}});
  for (const double bad : {-1.0, double{NAN}, double{INFINITY}}) {
    gemma.numbers[name] = bad;
    refuses(gemma, name + " is ");
  }
  refuses(with_array(gemma, name, std::vector<double>(100000, 1)), name + " ");
  gemma.strings[name] = "8";
  refuses(gemma, name + " is in more than one", StatusCode::invalid_argument);
  gemma.numbers.erase(name);
  refuses(gemma, name + " is the text \"8\"");
}

TEST_CASE("GGUF: bad sizes and tensors") {
  refuses({.strings = {{"general.architecture", "llama"}}}, "llama.block_count is missing");
  refuses(model("llama", {{"block_count", 4e9}}), "llama.block_count is 4000000000");
  refuses(model("llama", {{"attention.head_count", 0}}), "llama.attention.head_count is 0");
  refuses(model("phi2", {{"rope.dimension_count", 5}}), "phi2.rope.dimension_count must be even");
  refuses(model("phi2", {{"rope.dimension_count", 10}}), "phi2.rope.dimension_count is 10");
  refuses(model("deepseek2"), "deepseek2.rope.dimension_count is missing");
  GgufMetadata llama = model("llama");
  llama.rope_freqs = {1, 1, 1};
  refuses(llama, "the tensor rope_freqs.weight has 3 values; there are 4 pairs");
  llama.rope_freqs.push_back(GENERATE(0.0F, -1.0F, NAN, INFINITY));
  refuses(llama, "the tensor rope_freqs.weight has a value that is not positive");
}

}  // namespace posenc::test
