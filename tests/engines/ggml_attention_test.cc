// posenc::ggml::compute on flash attention nodes, against ggml's own.

#include "cases/ggml_graph.h"
#include "ggml_team.h"

namespace posenc::test {
namespace {

using cases::GgmlGraph;

struct Attention {
  int64_t keys = 600;
  int64_t heads = 6;
  int64_t key_heads = 2;
  int64_t head_dim = 64;
  int64_t value_dim = 0;  // if not 0, the values are the keys' first channels, as in MLA
  int64_t queries = 1;
  int64_t streams = 1;
  DType key_type = DType::f16;
  DType value_type = DType::f16;
  int64_t sequences = 1;  // that take turns in the cache and among the queries
  bool masked = true;
  float max_bias = 0;
  float soft_cap = 0;
  bool sinks = false;
};

// As llama.cpp makes it, with a hole. With ALiBi it holds minus the distance.
Values mask_of(const Attention& a, int64_t rows) {
  Values mask;
  for (int64_t row = 0; row < a.streams * rows; ++row) {
    const int64_t own = a.keys - 20 * (1 + row / rows) - a.queries + row % rows;
    for (int64_t key = 0; key < a.keys; ++key) {
      const bool visible = key <= own && (own - key) % a.sequences == 0 && (key < 50 || key > 130);
      mask.push_back(!visible ? -HUGE_VAL : a.max_bias > 0 ? static_cast<double>(key - own) : 0);
    }
  }
  return mask;
}

View result_of(const ggml_tensor* node) { return view(static_cast<const float*>(node->data), {ggml_nelements(node)}); }

// The same node twice: on the cache as it is, and on an f32 copy, with which ggml rounds nothing.
class Nodes {
 public:
  explicit Nodes(const Attention& a) {
    const View queries = random_values(memory_, DType::f32, {a.streams, a.queries, a.heads, a.head_dim}, 1);
    const Dims cache{a.streams, a.keys, a.key_heads, a.head_dim};
    const View keys = random_values(memory_, a.key_type, cache, 2);
    const View values = a.value_dim > 0 ? keys : random_values(memory_, a.value_type, cache, 3);
    const int64_t rows = a.queries + 1;  // older versions pad them
    const View mask = memory_.holding(DType::f16, {a.streams, 1, rows, a.keys}, mask_of(a, rows));
    const View sinks = random_values(memory_, DType::f32, {a.heads}, 4);
    const auto build = [&](const View& k, View v) {
      if (a.value_dim > 0) v.shape[3] = a.value_dim;
      ggml_tensor* node = ggml_flash_attn_ext(graph_.context(), graph_.wrap(heads_first(queries)),
                                              graph_.wrap(heads_first(k)), graph_.wrap(heads_first(v)),
                                              a.masked ? graph_.wrap(mask) : nullptr, 0.125F, a.max_bias, a.soft_cap);
      if (a.sinks) ggml_flash_attn_ext_add_sinks(node, graph_.wrap(sinks));
      return node;
    };
    const auto in_f32 = [&](const View& rows_of_cache) {
      return memory_.holding(DType::f32, cache, read(rows_of_cache));
    };
    ours = build(keys, values);
    ggml_tensor* theirs = build(in_f32(keys), in_f32(values));
    graph_.add(theirs);
    graph_.run();
    expected = read(result_of(theirs));
    out = result_of(ours);
  }

  ggml_tensor* ours;
  View out;
  Values expected;

 private:
  Memory memory_;
  GgmlGraph graph_;
};

TeamOutcome agrees_with_ggml(const Attention& attention, int threads) {
  const Nodes nodes(attention);
  const TeamOutcome outcome = computed_by_team(nodes.ours, threads);
  REQUIRE(outcome.done);
  near(nodes.out, nodes.expected, 2e-5);
  return outcome;
}

}  // namespace

TEST_CASE("Drawn attention nodes agree with ggml's own op") {
  int split_by_keys = 0;
  for (uint64_t seed = 0; seed < 60; ++seed) {
    CAPTURE(seed);
    Dice dice(seed);
    const auto type = [&] { return dice.pick({DType::f32, DType::f16, DType::bf16, DType::q8_0, DType::q4_0}); };
    Attention a{.keys = dice.between(200, 700), .key_heads = dice.between(1, 3), .head_dim = dice.pick({64, 96})};
    a.heads = a.key_heads * dice.between(1, 5);
    a.value_dim = dice.one_in(4) ? 32 : 0;
    a.queries = dice.pick({1, 1, 2, 5});
    a.streams = dice.pick({1, 1, 2});
    a.key_type = type();
    a.value_type = type();
    a.sequences = dice.pick({int64_t{1}, a.queries});
    a.masked = !dice.one_in(6);
    a.max_bias = a.masked && dice.one_in(3) ? 8 : 0;
    a.soft_cap = dice.one_in(3) ? 2 : 0;
    a.sinks = dice.one_in(3);
    split_by_keys += agrees_with_ggml(a, dice.pick({1, 2, 3})).split_keys ? 1 : 0;
  }
  CHECK(split_by_keys >= 10);
}

TEST_CASE("Absorbed MLA, at DeepSeek's sizes") {
  CHECK(agrees_with_ggml({.keys = 400, .heads = 16, .key_heads = 1, .head_dim = 576, .value_dim = 512}, 2).split_keys);
}

TEST_CASE("Queries of different sequences in one cache go through it one by one") {
  // Together, these would be enough rows to deal out, and no keys would be split.
  CHECK(!agrees_with_ggml({.queries = 11, .sequences = 1}, 2).split_keys);
  CHECK(agrees_with_ggml({.queries = 11, .sequences = 11}, 2).split_keys);
}

TEST_CASE("An attention node that posenc cannot do is handed back untouched") {
  const Nodes nodes({.keys = 200});
  const Values before = read(nodes.out);
  SECTION("another type") { nodes.ours->src[1]->type = GGML_TYPE_Q5_1; }
  SECTION("a mask for some of the heads") { nodes.ours->src[3]->ne[2] = 2; }
  SECTION("a parameter of a later ggml") { nodes.ours->op_params[5] = 1; }
  SECTION("a source of a later ggml") { nodes.ours->src[6] = nodes.ours->src[3]; }
  SECTION("another op") { nodes.ours->op = GGML_OP_ADD; }
  CHECK(!computed_by_team(nodes.ours, 2).done);
  CHECK(read(nodes.out) == before);
}

// ggml 1.0 has these lists. The one that runs here gives the expected values from a mask that has every key.
TEST_CASE("Sequences that share a cache may list their keys") {
  const int threads = GENERATE(1, 3);
  const int64_t queries = GENERATE(1, 2);
  constexpr int64_t kKeys = 1000;
  constexpr int64_t kColumns = 512;
  constexpr int64_t kSequences = 4;
  const auto owns = [](int64_t sequence, int64_t key) {
    if (sequence == 0) return key >= 45 && key < 500;                                   // one run
    if (sequence == 1) return key < 45 || (key >= 500 && (key % 3 == 0 || key > 900));  // to the cache's last key
    return sequence == 2 && key == 700;
  };
  Values lists(kSequences * kColumns, -1);
  Values listed_mask(kSequences * queries * kColumns, -HUGE_VAL);
  Values whole_mask(kSequences * queries * kKeys, -HUGE_VAL);
  Dice dice(1);
  for (int64_t row = 0; row < kSequences * queries; ++row) {
    for (int64_t key = 0, column = 0; key < kKeys; ++key) {
      if (!owns(row / queries, key)) continue;
      lists[row / queries * kColumns + column] = static_cast<double>(key);
      listed_mask[row * kColumns + column++] = whole_mask[row * kKeys + key] = dice.pick({0.0, -1.0, 2.0, -HUGE_VAL});
    }
  }
  Memory memory;
  GgmlGraph graph;
  const View q = random_values(memory, DType::f32, {kSequences, queries, 4, 32}, 1);
  const View cache = random_values(memory, DType::f32, {1, kKeys, 2, 32}, 2);
  View repeated = cache;
  repeated.shape[0] = kSequences, repeated.strides[0] = 0;
  const auto build = [&](const Values& mask, int64_t columns) {
    ggml_tensor* keys = graph.wrap(heads_first(repeated));
    return ggml_flash_attn_ext(graph.context(), graph.wrap(heads_first(q)), keys, keys,
                               graph.wrap(memory.holding(DType::f16, {kSequences, 1, queries, columns}, mask)), 0.2F, 0,
                               0);
  };
  ggml_tensor* theirs = build(whole_mask, kKeys);
  ggml_tensor* ours = build(listed_mask, kColumns);
  graph.add(theirs);
  graph.run();
  ours->src[1] = ours->src[2] = graph.wrap(heads_first(cache));
  ours->src[5] = graph.wrap(memory.holding(DType::i32, {kSequences, kColumns}, lists));
  const TeamOutcome outcome = computed_by_team(ours, threads);
  REQUIRE(outcome.done);
  CHECK(outcome.split_keys == (threads > 1));
  near(result_of(ours), read(result_of(theirs)), 2e-5);

  auto* first_list = static_cast<int32_t*>(ours->src[5]->data);
  SECTION("out of order") { std::swap(first_list[3], first_list[4]); }
  SECTION("past the cache") { first_list[454] = kKeys; }
  SECTION("after padding") { first_list[kColumns - 1] = 999; }
  CHECK(!computed_by_team(ours, threads).done);
}

TEST_CASE("A prefill stays with ggml where its tiles are as fast") {
  agrees_with_ggml({.keys = 300, .queries = 64}, 2);
  agrees_with_ggml({.keys = 300, .heads = 2, .queries = 63}, 2);
  agrees_with_ggml({.keys = 300, .heads = 2, .queries = 64, .key_type = DType::q8_0}, 2);
  CHECK(!computed_by_team(Nodes({.keys = 300, .heads = 2, .queries = 64}).ours, 2).done);
  CHECK(!computed_by_team(Nodes({.keys = 300, .queries = 64, .max_bias = 8}).ours, 2).done);
}

}  // namespace posenc::test
