// The tables hold together, and the models that transformers lacks follow their publishers' formulas.

#include "config/keys.h"
#include "config/model.h"
#include "config_support.h"

namespace posenc::test {
namespace {

const std::string kSizes = R"("num_hidden_layers": 2, "hidden_size": 16, "num_attention_heads": 4, )";

// The parser drops a key that it has not been told of.
void is_kept(std::string_view path) {
  CAPTURE(path);
  const std::string_view first = path.substr(0, path.find('.'));
  if (path.empty() || posenc::config::bears_on_positions(first)) return;
  CHECK(posenc::config::keep_of(first) != posenc::config::Keep::nothing);
  if (first != path) is_kept(path.substr(first.size() + 1));
}

}  // namespace

TEST_CASE("Each row's names lead somewhere") {
  using namespace posenc::config;
  for (const Family* row : all_rows()) {
    CAPTURE(row->model_types);
    REQUIRE((row->like.empty() || !rows_of(row->like).empty()));
    for (const std::string_view type : split(row->model_types)) {
      const std::vector<const Family*> rows = rows_of(type);
      CHECK(std::ranges::count_if(rows, [](const Family* each) { return each->when.key.empty(); }) == 1);
    }
    for (const Json text : {row->defaults, row->renamed, row->parts})
      CHECK(parse_own(text).kind == Value::Kind::object);
    is_kept(row->when.key);
    is_kept(row->types.key);
    for (const Json names : {row->keys, row->encoder.keys}) {
      for (const Value& key : parse_own(names).items) {
        for (const Value& name : key.items) is_kept(name.text);
      }
    }
  }
  for (const Wrapper& wrapper : wrappers()) {
    is_kept(wrapper.key);
    for (const Value& part : parse_own(wrapper.parts).items) is_kept(part.key);
  }
}

TEST_CASE("Models with code of their own give their frequencies") {
  const std::string glm = R"("kv_channels": 8, "rope_ratio": 4, )";
  const std::string qwen = R"("kv_channels": 4, "seq_length": 16, "use_logn_attn": false)";
  const std::string lists = R"("max_position_embeddings": 256, "rope_scaling": {"type": "longrope",
      "original_max_position_embeddings": 128, "short_factor": [2, 2], "long_factor": [4, 4]})";
  const auto [type, keys, wanted] = GENERATE_COPY(table<const char*, std::string, Values>({
      {"baichuan", R"("hidden_size": 4096, "num_attention_heads": 1024)", {1, 0.01}},
      {"chatglm", glm + R"("_name_or_path": "x/chatglm2-6b-32k")", {0.25, 0.0025}},
      {"chatglm", glm + R"("_name_or_path": "x/chatglm3-6b-32k")", {1, 0.005}},
      {"internlm", R"("rotary": {"base": 100, "type": "origin"})", {1, 0.1}},
      // The base is 10000 * (40 / 20)^2.
      {"internlm", R"("max_position_embeddings": 20, "rotary": {"base": 10000, "type": "dynamic"})", {1, 0.005}},
      {"internlm2", R"("rope_scaling": {"type": "linear", "factor": 2})", {0.5, 0.005}},
      {"minicpm", lists, {0.25, 0.0025}},
      {"new", R"("rope_scaling": {"type": "ntk", "factor": 4})", {0.5, 0.0025}},
      {"phi3small", lists, {0.5, 0.0005}},
      {"phi3small", R"("rope_embedding_base": 100, "rope_position_scale": 0.5)", {0.5, 0.05}},
      {"qwen", qwen, {1, 0.01 / 7}},  // 40 is within four times 16
      {"qwen", qwen + R"(, "seq_length": 40)", {1, 0.01}},
  }));
  CAPTURE(type, keys);
  CHECK(std::ranges::equal(frequencies(config(type, kSizes + keys), {.length = 40}), wanted, close));
}

TEST_CASE("Models with code of their own give their magnitudes") {
  const std::string keys = kSizes + R"("max_position_embeddings": 256, "original_max_position_embeddings": 16,
      "rope_scaling": {"original_max_position_embeddings": 16, "short_factor": [1, 1], "long_factor": [1, 1], "type": )";
  const auto magnitude = [&](const char* model, const char* type, int64_t length) {
    return make(spec_of(config(model, keys + type + "}"), {.length = length})).magnitude();
  };
  CHECK(close(magnitude("phi3_v", R"("yarn")", 9), 1 + 0.1 * std::log(16)));
  CHECK(close(magnitude("phi3_v", R"("su")", 9), std::sqrt(2)));
  CHECK(magnitude("phi3small", R"("su")", 9) == 1);
  CHECK(close(magnitude("phi3small", R"("su")", 99), std::sqrt(2)));
}

TEST_CASE("What only the code beside a file could say is refused") {
  refused(failure(config("chatglm", kSizes + R"("rope_ratio": 16)")), StatusCode::bad_config, "chatglm2 or chatglm3");
  refused(failure(config("baichuan", kSizes + R"("a": 1)")), StatusCode::bad_config, "hidden_size must be 4096");
  refused(failure(config("internlm2")), StatusCode::bad_config, "must give its sizes");
  refused(failure(config("qwen", kSizes + R"("seq_length": 16)"), {.length = 17}), StatusCode::unsupported,
          "use_logn_attn");
}

TEST_CASE("Their layers may differ") {
  CHECK(scheme_of(config("baichuan", kSizes + R"("hidden_size": 5120)")).stacks[0].groups[0].alibi->heads == 4);
  const Stack nas = scheme_of(config("nemotron-nas", kSizes + R"("block_configs":
      [{"attention": {"no_op": true}}, {"attention": {"no_op": false, "window_length": 9}}])"))
                        .stacks[0];
  CHECK((!nas.layer(0)->attends && nas.layer(1)->rotary && nas.layer(1)->window == 9));
  const RotarySpec glm = spec_of(config("chatglm", kSizes + R"("hidden_size": 32, "position_encoding_2d": true)"));
  CHECK((glm.block_dim == 4 && glm.axes.sections == std::vector<int64_t>{2, 2}));
}

TEST_CASE("A params.json is read with its own pairing") {
  const auto params = [](const std::string& keys) { return R"({"n_heads": 32, "n_layers": 4, )" + keys + "}"; };
  const RotarySpec small = spec_of(params(R"("dim": 2048, "use_scaled_rope": true)"));
  CHECK((small.pairing == Pairing::adjacent && small.scaling.factor == 32 && small.head_dim == 64));
  CHECK(spec_of(params(R"("dim": 4096, "use_scaled_rope": true)")).scaling.factor == 8);

  const Stack scout = scheme_of(params(R"("dim": 4096, "moe_args": {}, "use_scaled_rope": true,
      "nope_layer_interval": 4, "attention_chunk_size": 64)"))
                          .stacks[0];
  CHECK((scout.layer(0)->rotary->scaling.factor == 16 && scout.layer(0)->chunk == 64 && !scout.layer(3)->rotary));

  const std::string mistral = R"("dim": 4096, "head_dim": 128, "hidden_dim": 8, )";
  CHECK(spec_of(params(mistral + R"("sliding_window": 4096)")).base == 1e4);
  const Stack mixed = scheme_of(params(mistral + R"("rope_theta": 1e8, "sliding_window": [null, 7])")).stacks[0];
  CHECK((mixed.layer(2)->window == 0 && mixed.layer(3)->window == 7));
  const RotarySpec large = spec_of(params(mistral + R"("qk_nope_head_dim": 128, "qk_rope_head_dim": 64,
      "yarn": {"factor": 8, "original_max_position_embeddings": 64, "apply_scale": false},
      "llama_4_scaling": {"beta": 0.1, "original_max_position_embeddings": 32})"));
  CHECK((large.head_dim == 192 && make(large).magnitude() == 1 && large.query_scale.period == 32));
}

}  // namespace posenc::test
