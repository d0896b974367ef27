// A model's whole scheme. tests/parity holds each family to its own code; these are the rules around them.

#include "posenc/scheme.h"

#include "config_support.h"
#include "posenc/c_api.h"

namespace posenc::test {
namespace {

using Catch::Matchers::ContainsSubstring;
using Numbers = std::vector<int64_t>;

std::string joined(const std::vector<std::string>& sentences) {
  std::string all;
  for (const std::string& sentence : sentences) all.append(sentence).append("\n");
  return all;
}

const std::string kLlama = config("llama", R"("head_dim": 4, "rope_theta": 100)");

}  // namespace

TEST_CASE("An input layer has its table, its offset and its padding rule") {
  const Stack roberta = scheme_of(config("roberta", R"("max_position_embeddings": 514)")).stacks[0];
  CHECK(roberta.input.table->rows == 514);
  CHECK(roberta.input.padding_id == 1);
  CHECK(!roberta.groups[0].causal);
  const Stack opt = scheme_of(config("opt")).stacks[0];
  CHECK((opt.input.table->rows == 2050 && opt.input.table->offset == 2 && opt.skips_masked));
  const PositionalScheme whisper = scheme_of(config("whisper", R"("encoder_layers": 3)"));
  CHECK(whisper.stacks[0].input.table->rows == 448);
  CHECK(whisper.stacks[1].is_encoder);
  CHECK(whisper.stacks[1].input.sinusoid->layout == Layout::sines_then_cosines);
  CHECK(whisper.stacks[1].groups[0].layers == Numbers{0, 1, 2});
}

TEST_CASE("A model without rotation says which bias it needs") {
  CHECK(scheme_of(config("bloom", R"("n_head": 12)")).stacks[0].groups[0].alibi->heads == 12);
  const std::string mpt = config("mpt", R"("attn_config": {"alibi": true, "alibi_bias_max": 16, "rope": false})");
  CHECK(scheme_of(mpt).stacks[0].groups[0].alibi->max_bias == 16);
  CHECK(scheme_of(config("falcon", R"("alibi": true)")).stacks[0].groups[0].alibi->scale == 0.125);
  const PositionalScheme t5 = scheme_of(config("t5", R"("relative_attention_max_distance": 64)"));
  CHECK(t5.stacks[0].groups[0].t5->max_distance == 64);
  CHECK((!t5.stacks[0].groups[0].t5->bidirectional && t5.stacks[1].groups[0].t5->bidirectional));
}

TEST_CASE("Layers are grouped by their window too") {
  const Stack gemma = scheme_of(config("gemma2", R"("num_hidden_layers": 3)")).stacks[0];
  CHECK(gemma.groups[0].layers == Numbers{0, 2});
  CHECK((gemma.layer(2)->window == 4096 && gemma.layer(1)->window == 0 && gemma.layer(3) == nullptr));
  CHECK(parse_rotary_layers(config("gemma2")).value().size() == 1);
  const Stack llama4 = scheme_of(config("llama4_text")).stacks[0];
  CHECK((llama4.layer(0)->chunk == 8192 && llama4.layer(3)->chunk == 0 && !llama4.layer(3)->rotary));
  CHECK(llama4.layer(3)->query_scale.beta == 0.1);
  CHECK(!scheme_of(config("qwen3_next"), {.layer = 0}).stacks[0].groups.at(0).attends);
}

TEST_CASE("A window that the family does not have is reported") {
  const std::string keys = R"("num_hidden_layers": 2, "head_dim": 4, "sliding_window": 9)";
  CHECK_THAT(joined(scheme_of(config("llama", keys)).notes), ContainsSubstring("sliding_window"));
  CHECK_THAT(joined(scheme_of(config("novel", keys), {.family = "llama"}).left_out),
             ContainsSubstring("sliding_window"));
}

TEST_CASE("Any wrapper is read through, wherever it keeps its text model") {
  const auto [keys, path] = GENERATE_COPY(table<std::string, const char*>({
      {R"("llm_config": )" + kLlama, "llm_config"},
      {R"("decoder": )" + kLlama, "decoder"},
      {R"("thinker_config": {"text_config": )" + kLlama + "}", "thinker_config.text_config"},
      {R"("backbone": )" + kLlama + R"(, "audio_config": )" + config("mimi"), "backbone"},
  }));
  const PositionalScheme scheme = scheme_of(config("novel", keys));
  CHECK(scheme.stacks[0].path == path);
  CHECK(frequencies(config("novel", keys)) == Values{1, 0.1});
  CHECK_THAT(joined(scheme.notes), ContainsSubstring("\"novel\" is unknown"));
  refused(failure(config("novel", keys + R"(, "rope_theta": 7)")), StatusCode::bad_config, "rope_theta would be");
  refused(failure(config("novel", keys + R"(, "rope_stride": 2)")), StatusCode::unsupported, "rope_stride is not read");
}

TEST_CASE("A model inside an unknown one is not taken for its text model without cause") {
  refused(failure(config("novel", R"("a": )" + kLlama + R"(, "b": )" + kLlama)), StatusCode::unsupported, "unknown");
  refused(failure(config("novel", R"("num_hidden_layers": 2, "draft": )" + kLlama)), StatusCode::unsupported,
          "unknown");
}

TEST_CASE("Only the stacks that a model has are given") {
  const PositionalScheme encoder = scheme_of(config("t5", R"("architectures": ["T5EncoderModel"])"));
  CHECK((encoder.stacks.size() == 1 && encoder.stacks[0].groups[0].t5->bidirectional));
  CHECK(scheme_of(config("vision-encoder-decoder", R"("decoder": )" + config("mbart"))).stacks.size() == 1);
  const PositionalScheme sliced = scheme_of(config("llama", R"("slice_config": {"model_type": "llama"})"));
  CHECK((sliced.stacks.size() == 1 && sliced.left_out.empty()));
  CHECK(spec_of(config("mistral", R"("text_config": {"head_dim": 6})")).head_dim == 6);
}

TEST_CASE("Keys that override a nested model's do so") {
  CHECK(spec_of(config("hunyuan_vl", R"("head_dim": 6, "text_config": {"head_dim": 8})")).head_dim == 6);
  const std::string clip = R"("text_config": {}, "vision_config": {}, "vision_config_dict": {"patch_size": 14})";
  CHECK(scheme_of(config("clip", clip)).vision()->input.grid->grid.rows == 16);
}

TEST_CASE("A borrowed family lends no window and no grid") {
  const std::string sizes = R"("num_hidden_layers": 2, "head_dim": 4)";
  CHECK(scheme_of(config("novel", sizes), {.family = "mistral"}).stacks[0].groups[0].window == 0);
  CHECK(scheme_of(config("novel", sizes + R"(, "sliding_window": 5)"), {.family = "mistral"})
            .stacks[0]
            .groups[0]
            .window == 5);
  refused(parse_positional_scheme(config("novel", sizes), {.family = "vit"}).status(), StatusCode::bad_config,
          "image_size");
}

TEST_CASE("A multimodal model has its tower and its prompts") {
  const PositionalScheme scheme = scheme_of(config("qwen3_vl", R"("text_config": {}, "vision_config":
      {"model_type": "qwen3_vl", "hidden_size": 64, "num_heads": 2, "num_position_embeddings": 36})"));
  CHECK((scheme.prompt->merge == 2 && scheme.prompt->video_time == VideoTime::stamped));
  const Stack& tower = *scheme.vision();
  CHECK((tower.patches->merge == 2 && tower.input.grid->grid.rows == 6 && tower.input.grid->resize.align_corners));
  CHECK(tower.groups[0].rotary->axes.sections == Numbers{8, 8});
  CHECK(scheme.left_out.empty());
  CHECK(scheme_of(config("paligemma", R"("text_config": {})")).stacks[0].first_position == 1);
}

TEST_CASE("What cannot be described is named") {
  const auto [json, words] = GENERATE(table<std::string, const char*>({
      {config("deepseek_v32"), "indexer"},
      {config("ernie4_5_vl_moe"), "several axes"},
      {config("paligemma", R"("text_config": {})"), "both ways"},
      {config("qwen3_vl", R"("text_config": {})"), "no vision_config"},
      {config("llama", R"("mm_vision_tower": "a/b")"), "mm_vision_tower"},
      {config("llama", R"("head": {"model_type": "bert"})"), "head, of type"},
      {config("novel", R"("sliding_window": 4, "text_config": {"model_type": "llama"})"), "sliding_window"},
      {config("bert", R"("position_embedding_type": "relative_key")"), "depends on each query"},
      {config("llava", R"("text_config": {}, "vision_config": {"model_type": "novel"})"), "vision_config, of type"},
      {config("paddleocr_vl", R"("vision_config": {"model_type": "paddleocr_vl"})"), "vision_config, of type"},
      {config("llama", R"("audio_config": {"width": 3})"), "audio_config"},
      {config("qwen2_vl", R"("vision_config": {"rope_twist": 3})"), "since vision_config.rope_twist is not read"},
  }));
  const PositionalScheme scheme = scheme_of(json);
  CHECK_THAT(joined(scheme.left_out), ContainsSubstring(words));
  CHECK(scheme.stacks.size() == 1);
}

TEST_CASE("A spec that would mislead on its own is given only in a scheme") {
  const std::string json = config("roformer", R"("rotary_value": true)");
  refused(failure(json), StatusCode::unsupported, "rotary_value rotates the values");
  CHECK_THAT(joined(scheme_of(json).left_out), ContainsSubstring("rotary_value"));
}

TEST_CASE("A scheme's bad key is refused by name") {
  const auto [type, keys, words] = GENERATE(table<const char*, std::string, const char*>({
      {"mistral", R"("sliding_window": 0)", "sliding_window is 0"},
      {"bloom", R"("n_head": 5000)", "n_head is 5000"},
      {"t5", R"("relative_attention_max_distance": 3)", "relative_attention_max_distance is 3"},
      {"whisper", R"("d_model": 7)", "d_model does not suit"},
      {"roberta", R"("pad_token_id": 600)", "pad_token_id is 600"},
      {"falcon", R"("alibi": "yes")", "alibi is the text"},
      {"vit", R"("patch_size": [16, 300])", "patch_size must be at most"},
      {"qwen2_vl", R"("vision_config": {"num_heads": 0})", "vision_config.num_heads is 0"},
      {"bert", R"("position_embedding_type": "novel")", "position_embedding_type is not read"},
      {"gpt2", R"("alibi": true)", "alibi is not read"},
      {"novel", R"("alibi": true, "text_config": {"model_type": "gpt2"})", "alibi is not read"},
      {"novel", R"("attn": {"rope_theta": 5}, "text_config": {"model_type": "llama"})", "attn.rope_theta would be"},
      {"mpt", R"("attn_config": {"prefix_lm": true})", "prefix_lm"},
      {"nemotron_h", R"("hybrid_override_pattern": "MX")", "hybrid_override_pattern"},
  }));
  CHECK_THAT(parse_positional_scheme(config(type, keys)).status().message(), ContainsSubstring(words));
}

TEST_CASE("The number of nested models is bounded") {
  std::string keys = R"("head_dim": 4)";
  for (int i = 0; i < 33; ++i) keys.append(R"(, "part)").append(std::to_string(i)).append(R"(": {"n_layer": 1})");
  refused(parse_positional_scheme(config("llama", keys)).status(), StatusCode::unsupported, "32 nested models");
}

TEST_CASE("The C interface gives the scheme as handles") {
  const std::string json = config("llava", R"("text_config": {"model_type": "mistral"}, "audio_config": {},
      "vision_config": {"model_type": "clip_vision_model"}, "text_encoder": {"model_type": "bloom"})");
  posenc_scheme* scheme = nullptr;
  CHECK(posenc_scheme_from_config("{", 1, 0, nullptr, &scheme).code == POSENC_BAD_CONFIG);
  CHECK((scheme == nullptr && posenc_scheme_stack(scheme, 0) == nullptr && posenc_scheme_note(scheme, 0) == nullptr));
  REQUIRE(posenc_scheme_from_config(json.data(), json.size(), 0, nullptr, &scheme).code == POSENC_OK);
  CHECK(posenc_scheme_stack(scheme, 0)->layer_count == 32);
  CHECK(posenc_scheme_layer(scheme, 0, 31)->window == 4096);
  CHECK(posenc_rotary_get_spec(posenc_scheme_layer(scheme, 0, 31)->rotary)->head_dim == 128);
  CHECK(posenc_scheme_layer(scheme, 1, 0)->alibi != nullptr);
  CHECK(posenc_scheme_stack(scheme, 2)->grid.rows == 7);
  CHECK(posenc_scheme_stack(scheme, 2)->resize->filter == POSENC_BICUBIC);
  CHECK(std::string(posenc_scheme_left_out(scheme, 0)) == "audio_config");
  CHECK((posenc_scheme_layer(scheme, 0, 32) == nullptr && posenc_scheme_layer(scheme, -1, 0) == nullptr));
  CHECK((posenc_scheme_stack(scheme, 3) == nullptr && posenc_scheme_prompt(scheme) == nullptr));
  posenc_scheme_destroy(scheme);
}

}  // namespace posenc::test
