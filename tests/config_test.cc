#include "config_support.h"
#include "posenc/c_api.h"

namespace posenc::test {
namespace {

std::string utf16(const std::string& ascii) {
  std::string wide = "\xFF\xFE";
  for (const char letter : ascii) wide.append({letter, '\0'});
  return wide;
}

}  // namespace

TEST_CASE("Every spelling and every way of saving gives the same spec") {
  const std::string keys = R"("head_dim": 4, "rope_theta": 100, "rope_scaling": {"type": "linear", "factor": 2})";
  std::string many;
  for (int i = 0; many.size() < 3'000'000; ++i)
    many.append("\"setting").append(std::to_string(i)).append(R"(": [1, 2.5, {"a": null}], )");
  const std::string json = GENERATE_COPY(
      config("llama", keys), "\xEF\xBB\xBF" + config("llama", keys), utf16(config("llama", keys)),
      config("llama", "\r\n\t" + keys + "\r\n") + "\r\n", config("llama", many + keys),
      config("llama", R"("limit": [0, Infinity, -Infinity, NaN], )" + keys),
      config("llama", R"("rope_theta": 5, "head_dim": "x", )" + keys),
      config("llama", R"("head_dim": 4.0, "rope_theta": 1e2, "rope_scaling": {"rope_type": "linear", "factor": 2.0})"),
      config("llama",
             R"("head_dim": null, "hidden_size": 8, "num_attention_heads": 2, "rope_scaling": null, "rope_theta": null,
                         "rope_parameters": {"rope_type": "linear", "factor": 2, "rope_theta": 100})"),
      config("llava", R"("rope_theta": 7, "text_config": )" + config("llama", keys)));
  CHECK(frequencies(json) == Values{0.5, 0.05});
}

TEST_CASE("YaRN's magnitude follows its keys") {
  const auto yarn = [](const char* type, const std::string& more) {
    return spec_of(config(type, R"("rope_scaling": {"type": "yarn", "factor": 8)" + more + "}"));
  };
  const std::string both = R"(, "mscale": 1, "mscale_all_dim": 1)";
  CHECK(close(make(yarn("llama", "")).magnitude(), 1.207944));
  CHECK(make(yarn("llama", R"(, "attention_factor": 0.9)")).magnitude() == 0.9);
  CHECK(make(yarn("deepseek_v3", both)).magnitude() == 1);
  CHECK(close(yarn("deepseek_v3", both).softmax_factor, 1.459129));
  CHECK(yarn("llama", both).softmax_factor == 1);
}

TEST_CASE("Llama 3 slows its last pair by the factor") {
  const std::string json =
      config("llama", R"("head_dim": 64, "rope_theta": 5e5, "rope_scaling": {"rope_type": "llama3", "factor": 32,
      "low_freq_factor": 1, "high_freq_factor": 4, "original_max_position_embeddings": 8192})");
  CHECK(close(frequencies(json).back(), 9.41831e-8));
}

TEST_CASE("Gemma 3 scales its full layers alone, so it needs a layer") {
  const std::string json = config("gemma3_text", R"("rope_scaling": {"rope_type": "linear", "factor": 8})");
  CHECK(frequencies(json, {.layer = 5})[0] == 0.125);
  CHECK(frequencies(json, {.layer = 4})[0] == 1);
  CHECK(parse_rotary_layers(json).value()[1].layers == std::vector<int64_t>{5, 11, 17, 23});
  refused(failure(json), StatusCode::invalid_argument, "layers 0 and 5 differ");
  refused(failure(json, {.layer = 26}), StatusCode::invalid_argument, "the model has 26 layers");
}

TEST_CASE("LongRoPE picks its factors by the length, so it needs one") {
  const std::string json = config("phi3", R"("head_dim": 2, "original_max_position_embeddings": 16,
      "rope_scaling": {"type": "longrope", "short_factor": [2], "long_factor": [8]})");
  CHECK(frequencies(json, {.length = 16}) == Values{0.5});
  CHECK(frequencies(json, {.length = 17}) == Values{0.125});
  refused(failure(json), StatusCode::invalid_argument, "give a length");
  refused(failure(json, {.length = 0}), StatusCode::invalid_argument, "length is 0");
}

TEST_CASE("Query scales are reported") {
  const RotarySpec llama4 = spec_of(config("llama4_text"), {.layer = 0});
  CHECK(llama4.query_scale.at(100000) == 1);
  CHECK(llama4.unrotated_query_scale.at(8190) == 1);
  CHECK(close(llama4.unrotated_query_scale.at(8191), 1 + 0.1 * std::log(2)));
  CHECK(close(spec_of(config("ministral3")).query_scale.at(32768), 1 + 0.1 * std::log(3)));
}

TEST_CASE("No rotation has a code of its own") {
  refused(failure(config("nemotron_h")), StatusCode::no_rotary, "nemotron_h");
  refused(failure(config("llama4_text"), {.layer = 3}), StatusCode::no_rotary, "layer 3");
  refused(failure(config("falcon", R"("alibi": true)")), StatusCode::no_rotary, "this model");
}

TEST_CASE("An unknown model is refused with the way out") {
  refused(failure(config("novel")), StatusCode::unsupported, "name a family");
  refused(failure("{}"), StatusCode::bad_config, "model_type is missing");
  refused(failure("{}", {.family = "lama"}), StatusCode::unsupported, "\"lama\"");
  CHECK(spec_of(config("novel", R"("text_config": {"num_hidden_layers": 2, "head_dim": 6})"), {.family = "cohere"})
            .head_dim == 6);
}

TEST_CASE("A bad key is refused by name") {
  const auto [type, keys, words] = GENERATE(table<const char*, const char*, const char*>({
      {"llama", R"("rope_scaling": {"type": "novel"})", "rope_scaling.type is an unknown scaling type"},
      {"llama", R"("rope_scaling": {"type": "linear"})", "rope_scaling.factor is missing"},
      {"llama", R"("rope_scaling": {"type": "llama3", "factor": 8})", "rope_scaling.low_freq_factor is missing"},
      {"llama", R"("rope_scaling": "linear")", "rope_scaling is the text \"linear\"; it must be an object"},
      {"llama", R"("rope_theta": "10000")", "rope_theta is the text"},
      {"llama", R"("rope_theta": Infinity)", "rope_theta is inf"},
      {"llama", R"("rope_theta": true)", "rope_theta is true"},
      {"llama", R"("head_dim": 12.5)", "head_dim is 12.5"},
      {"llama", R"("head_dim": 7)", "head_dim leaves 7 channels"},
      {"llama", R"("num_attention_heads": 0)", "num_attention_heads is 0"},
      {"phi", R"("partial_rotary_factor": 1.5)", "partial_rotary_factor must be at most 1"},
      {"phi3", R"("rope_scaling": {"type": "su", "short_factor": [1]})", "short_factor must have one value for each"},
      {"qwen2_vl", R"("text_config": {"rope_scaling": {"mrope_section": [1, 2, 3]}})",
       "text_config.rope_scaling.mrope_section must sum"},
      {"gemma3", R"("rope_theta": 5)", "text_config is missing"},
      {"gemma3_text", R"("layer_types": ["full_attention"])", "layer_types must have an entry for each"},
      {"gemma3_text", R"("rope_scaling": {"type": "linear", "factor": 8})", "name it rope_type"},
      {"qwen3", R"("rope_parameters": {"rope_theta": 1e6}, "rope_scaling": {"type": "linear", "factor": 4})",
       "rope_parameters.rope_theta would be ignored"},
      {"ministral3", R"("rope_theta": 1e8)", "rope_theta would be ignored"},
      {"qwen2_vl", R"("rope_scaling": {"factor": 4}, "text_config": {})", "move it into text_config"},
      {"gemma3_text", R"("rope_scaling": {"full_attention": {}})", "rope_scaling.full_attention is not read"},
      {"modernbert", R"("local_rope_theta": null)", "local_rope_theta is null"},
      {"gpt_neox", R"("rope_theta": 5)", "rope_theta would be ignored"},
      {"gemma4_text", R"("rope_parameters": {"sliding_attention": {"rope_theta": 9, "partial_rotary_factor": 0.5,
          "rope_type": "Proportional"}})",
       "rope_type is an unknown scaling type"},
  }));
  refused(failure(config(type, keys)), StatusCode::bad_config, words);
}

TEST_CASE("Bad JSON gives its place, and the limits hold") {
  const auto nested = [](size_t depth) {
    return config("llama", "\"a\": " + std::string(depth - 1, '[') + std::string(depth - 1, ']'));
  };
  refused(failure("{\r\n \"é\": 1,\r\n \"é\" 2}"), StatusCode::bad_config, "line 3, column 6");
  refused(failure(""), StatusCode::bad_config, "line 1, column 1");
  refused(failure("{\"a\": 1,\n}"), StatusCode::bad_config, "no comma");
  refused(failure("// mine\n{}"), StatusCode::bad_config, "no comments");
  refused(failure("```json"), StatusCode::bad_config, "Found: ```json");
  refused(failure("{\"a\":1"), StatusCode::bad_config, "column 7: the file ends early");
  refused(failure(config("llama") + std::string("\0{}", 3)), StatusCode::bad_config, "a NUL byte");
  refused(failure("[]"), StatusCode::bad_config, "must be an object");
  refused(failure(config("llama") + "}"), StatusCode::bad_config, "line 1, column 24");
  succeeds(failure(nested(256)));
  refused(failure(nested(257)), StatusCode::bad_config, "256 levels");
  refused(failure(std::string(kMaxConfigBytes + 1, ' ')), StatusCode::bad_config, "64 MiB");
}

TEST_CASE("A number with hundreds of zeros is read") {
  const std::string zeros(400, '0');
  CHECK(spec_of(config("llama", R"("a": 0.)" + zeros + R"(, "b": 0.)" + zeros + "1")).base == 10000);
  CHECK(spec_of(config("llama", R"("rope_theta": 0.)" + zeros + "5e403")).base == 500);
  refused(failure(config("llama", R"("rope_theta": 0.)" + zeros)), StatusCode::bad_config, "rope_theta is 0");
}

TEST_CASE("Only the values about positions and layers count towards their limit") {
  const std::string list = "[" + repeated("0", 600'000) + "]";
  succeeds(failure(config("llama", R"("counts": )" + list)));
  refused(failure(config("llama", R"("rope_theta": )" + list)), StatusCode::bad_config, "524,288 values");
}

TEST_CASE("The most layers are read with long lists") {
  const std::string layers = R"("num_hidden_layers": 4096, )";
  const std::string listed =
      config("mllama_text_model", layers + R"("cross_attention_layers": [)" + repeated("7", 20'000) + "]");
  CHECK(parse_rotary_layers(listed).value()[1].layers == std::vector<int64_t>{7});

  std::string bases = "2";
  for (int base = 3; base < 4098; ++base) bases.append(",").append(std::to_string(base));
  refused(failure(config("granite_swa", layers + R"("head_dim": 65536, "layer_rope_theta": [)" + bases + "]")),
          StatusCode::unsupported, "layer_rope_theta asks for distinct encodings past the limit");
}

TEST_CASE("A message is printable, whatever the file holds") {
  const std::string text =
      GENERATE(as<std::string>(), R"(\u001b[2J)", R"(a\u0000b)", R"(\u009b\r\n)", repeated("é", 200));
  const std::string json = GENERATE_COPY(
      config(text), config("llama", R"("rope_theta": ")" + text + '"'), config("llama", R"("rope_)" + text + R"(": 1)"),
      config("llama", R"("rope_scaling": {"type": ")" + text + R"("})"),
      config("lfm2", R"("num_hidden_layers": 1, "layer_types": [")" + text + R"("])"));
  const std::string message = failure(json).message();
  CAPTURE(json, message);
  CHECK(message.find("\\x") != std::string::npos);
  CHECK(std::ranges::all_of(message, [](char byte) { return byte >= ' ' && byte <= '~'; }));
}

TEST_CASE("The C entry point reads a config") {
  const std::string json = config("novel", R"("n_layer": 2, "n_embd": 512, "n_head": 4, "rotary_dim": 64)");
  posenc_rotary* rotary = nullptr;
  CHECK(posenc_rotary_from_config(json.data(), json.size(), -1, 0, nullptr, &rotary).code == POSENC_UNSUPPORTED);
  REQUIRE(posenc_rotary_from_config(json.data(), json.size(), -1, 0, "gptj", &rotary).code == POSENC_OK);
  CHECK(posenc_rotary_get_spec(rotary)->rotary_dim == 64);
  CHECK(posenc_rotary_get_spec(rotary)->pairing == POSENC_ADJACENT);
  posenc_rotary_destroy(rotary);
}

}  // namespace posenc::test
