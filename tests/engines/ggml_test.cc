// posenc::ggml, against ggml's own op.

#include "posenc/ggml.h"

#include <malloc.h>

#include "cases/ggml_graph.h"
#include "ggml_team.h"

namespace posenc::test {
namespace {

using cases::GgmlGraph;

struct Rope {
  int n_dims;
  int mode;
  int sections[4] = {};
  float freq_base = 10000;
  float freq_scale = 1;
  float ext_factor = 0;
  float attn_factor = 1;
  bool in_place = false;
  bool backward = false;
  Values factors = {};

  ggml_tensor* build(GgmlGraph& graph, const View& x, const Values& positions, bool on_posenc) {
    ggml_tensor* a = graph.wrap(x);
    ggml_tensor* b = graph.holding(DType::i32, positions);
    ggml_tensor* c = factors.empty() ? nullptr : graph.holding(DType::f32, factors);
    ggml_tensor* node = nullptr;
    if ((mode & GGML_ROPE_TYPE_MROPE) != 0) {
      const auto ours = in_place ? ggml::rope_multi_inplace : ggml::rope_multi;
      const auto theirs = backward ? ggml_rope_multi_back : in_place ? ggml_rope_multi_inplace : ggml_rope_multi;
      node = (on_posenc && !backward ? ours : theirs)(graph.context(), a, b, c, n_dims, sections, mode, 512, freq_base,
                                                      freq_scale, ext_factor, attn_factor, 32, 1);
    } else {
      const auto ours = in_place ? ggml::rope_ext_inplace : ggml::rope_ext;
      const auto theirs = backward ? ggml_rope_ext_back : in_place ? ggml_rope_ext_inplace : ggml_rope_ext;
      node = (on_posenc && !backward ? ours : theirs)(graph.context(), a, b, c, n_dims, mode, 512, freq_base,
                                                      freq_scale, ext_factor, attn_factor, 32, 1);
    }
    return on_posenc && backward ? ggml::adopt(node) : node;
  }
};

Rope draw_rope(Dice& dice, int head_dim) {
  const auto number = [&](int low, int high) { return static_cast<int>(dice.between(low, high)); };
  Rope rope{2 * number(4, head_dim / 2), dice.pick({GGML_ROPE_TYPE_NORMAL, GGML_ROPE_TYPE_NEOX, GGML_ROPE_TYPE_MROPE,
                                                    GGML_ROPE_TYPE_IMROPE, GGML_ROPE_TYPE_VISION})};
  if (rope.mode == GGML_ROPE_TYPE_VISION) rope.n_dims = head_dim / 2;
  for (int axis = 0, used = number(2, 4); axis < used; ++axis) rope.sections[axis] = number(1, head_dim / 4);
  rope.freq_base = dice.pick({1e4F, 1e6F});
  rope.freq_scale = dice.pick({1.0F, 0.25F});
  rope.ext_factor = dice.pick({0.0F, 1.0F, 0.7F});
  rope.attn_factor = dice.pick({1.0F, 0.8F});
  rope.backward = dice.one_in(6);
  rope.in_place = !rope.backward && dice.one_in(2);
  if (dice.one_in(2)) rope.factors = dice.reals(head_dim / 2, 1, 8);
  return rope;
}

Values values_of(const ggml_tensor* node, const View& x) {
  const size_t size = node->nb[0];
  return read(view(node->data, x.type, {x.shape, 4}, {node->nb[3] / size, node->nb[2] / size, node->nb[1] / size, 1}));
}

Values run(GgmlGraph& graph, ggml_tensor* node, const View& x) {
  graph.add(node);
  graph.run();
  return values_of(node, x);
}

}  // namespace

TEST_CASE("Drawn nodes agree with ggml's own op") {
  const int threads = GENERATE(1, 2, 7);
  for (uint64_t seed = 0; seed < 100; ++seed) {
    CAPTURE(threads, seed);
    Dice dice(seed);
    const int head_dim = dice.pick({16, 64, 80, 128});
    Rope rope = draw_rope(dice, head_dim);
    const int64_t tokens = dice.between(1, 9);
    const Values positions = dice.integers(tokens * ((rope.mode & GGML_ROPE_TYPE_MROPE) != 0 ? 4 : 1), -200, 200);
    Memory memory;
    const DType type = dice.pick({DType::f32, DType::f16});
    const MutableView packed = random_values(memory, type, {dice.between(1, 2), tokens, 6, head_dim});
    const MutableView x = slice(packed, 2, 0, dice.between(1, 6));  // a view, unless it has all six heads
    const Memory::Snapshot before = memory.snapshot();

    GgmlGraph own(1);
    const Values expected = run(own, rope.build(own, x, positions, false), x);
    memory.restore(before);
    GgmlGraph unchanged;
    ggml_tensor* own_node = rope.build(unchanged, x, positions, false);
    unchanged.allocate_tensors();
    REQUIRE(computed_by_team(own_node, threads).done);
    const Values at_compute_time = values_of(own_node, x);

    memory.restore(before);
    GgmlGraph graph(threads);
    ggml_tensor* node = rope.build(graph, x, positions, true);
    REQUIRE(node->op == GGML_OP_CUSTOM);
    REQUIRE(run(graph, node, x) == at_compute_time);
    // ggml's angles are products of f32 values, a rounding for each pair.
    near(memory.holding(DType::f32, {expected.size()}, at_compute_time), expected, type == DType::f32 ? 5e-4 : 3e-3);
  }
}

TEST_CASE("Frequency factors are read when the graph runs") {
  Memory memory;
  const MutableView x = memory.holding(DType::f32, {1, 1, 1, 2}, {1, 0});
  GgmlGraph graph;
  ggml_tensor* node = Rope{.n_dims = 2, .mode = 0, .factors = {1}}.build(graph, x, {6}, true);
  for (const float factor : {2.0F, 3.0F, INFINITY, 2.0F}) {
    *static_cast<float*>(node->src[2]->data) = factor;
    CHECK(std::abs(run(graph, node, x)[0] - std::cos(6.0 / factor)) < 0x1p-22);
  }
}

TEST_CASE("What posenc cannot do stays with ggml") {
  Memory memory;
  GgmlGraph graph;
  const View x = random_values(memory, DType::f32, {1, 1, 1, 16});
  CHECK(Rope{.n_dims = 0, .mode = 0, .freq_base = 0, .freq_scale = 0}.build(graph, x, {0}, true)->op == GGML_OP_ROPE);
  CHECK(Rope{.n_dims = 16, .mode = 0, .attn_factor = 0}.build(graph, x, {0}, true)->op == GGML_OP_ROPE);
  CHECK(Rope{16, 4}.build(graph, x, {0}, true)->op == GGML_OP_ROPE);
  CHECK(Rope{8, GGML_ROPE_TYPE_VISION, {0, 4, 4, 0}}.build(graph, x, Values(4), true)->op == GGML_OP_ROPE);
  CHECK(Rope{16, 0}.build(graph, random_values(memory, DType::i32, {1, 1, 1, 16}), {0}, true)->op == GGML_OP_ROPE);
  const View heads_on_tokens = memory.allocate(DType::f32, {2, 2, 2, 16}, {128, 16, 16, 1});
  Rope in_place{.n_dims = 16, .mode = 0, .in_place = true};
  CHECK(in_place.build(graph, heads_on_tokens, {0, 1}, true)->op == GGML_OP_ROPE);
}

TEST_CASE("At compute time, a rope node that posenc would refuse is handed back untouched") {
  Memory memory;
  GgmlGraph graph;
  const View x = random_values(memory, DType::f32, {1, 1, 2, 2});
  ggml_tensor* node = Rope{.n_dims = 2, .mode = 0, .in_place = true, .factors = {1}}.build(graph, x, {5}, false);
  graph.allocate_tensors();
  const Values before = read(x);
  SECTION("a position") { *static_cast<int32_t*>(node->src[1]->data) = INT32_MIN; }
  SECTION("a factor") { *static_cast<float*>(node->src[2]->data) = -1; }
  SECTION("a parameter of a later ggml") { node->op_params[0] = 1; }
  SECTION("a source of a later ggml") { node->src[3] = node->src[2]; }
  CHECK(!computed_by_team(node, 2).done);
  CHECK(read(x) == before);
}

TEST_CASE("A later ggml's YaRN ramp may end between pairs") {
  Memory memory;
  GgmlGraph graph;
  const View x = random_values(memory, DType::f32, {1, 1, 1, 64});
  const MutableView wanted = memory.allocate(DType::f32, {1, 1, 1, 64});
  const Scaling yarn{.schedule = Schedule::yarn, .factor = 4, .original_length = 512, .truncate = false};
  succeeds(rotate(make({.head_dim = 64, .scaling = yarn}), Positions::starting_at(99), x, wanted));
  ggml_tensor* node =
      Rope{.n_dims = 64, .mode = GGML_ROPE_TYPE_NEOX, .freq_scale = 0.25, .ext_factor = 1}.build(graph, x, {99}, false);
  node->op_params[3] = 1;
  graph.allocate_tensors();
  REQUIRE(computed_by_team(node, 1).done);
  near(wanted, values_of(node, x), 1e-4);
}

TEST_CASE("New parameters and frequency factors at each step take no more memory") {
  Memory memory;
  const View x = random_values(memory, DType::f32, {1, 1, 1, 128});
  const auto bytes_after = [&](int first, int end) {
    for (int step = first; step < end; ++step) {
      GgmlGraph graph;
      Rope rope{.n_dims = 128, .mode = 0, .freq_base = static_cast<float>(step), .factors = Values(64, step)};
      ggml_tensor* node = rope.build(graph, x, {1}, true);
      run(graph, node, x);
      REQUIRE(node->op == GGML_OP_CUSTOM);
    }
    return mallinfo2().uordblks;
  };
  const size_t settled = bytes_after(100, 200);
  CHECK(bytes_after(200, 700) < settled + 25'000);  // 50 bytes a step
}

}  // namespace posenc::test
