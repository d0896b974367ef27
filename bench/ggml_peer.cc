#include <cmath>

#include "cases/ggml_graph.h"
#include "peers.h"
#include "posenc/ggml.h"

namespace posenc::bench {
namespace {

using cases::Call;
using cases::GgmlGraph;
using cases::Verb;

bool is_fit_to_time() {
#ifdef __x86_64__
  return ggml_cpu_has_avx2() != 0;
#else
  return true;
#endif
}

ggml_tensor* rope(GgmlGraph& graph, const RotarySpec& spec, ggml_tensor* x, ggml_tensor* positions, bool in_place) {
  const auto span = static_cast<int>(spec.rotary_dim);
  const auto base = static_cast<float>(spec.base);
  if (is_plain(spec)) {
    const int mode = spec.pairing == Pairing::half ? GGML_ROPE_TYPE_NEOX : GGML_ROPE_TYPE_NORMAL;
    return (in_place ? ggml_rope_ext_inplace : ggml_rope_ext)(graph.context(), x, positions, nullptr, span, mode, 0,
                                                              base, 1, 0, 1, 0, 0);
  }
  int sections[4] = {};
  std::copy(spec.axes.sections.begin(), spec.axes.sections.end(), sections);
  return (in_place ? ggml_rope_multi_inplace : ggml_rope_multi)(graph.context(), x, positions, nullptr, span, sections,
                                                                GGML_ROPE_TYPE_MROPE, 0, base, 1, 0, 1, 0, 0);
}

// Adds a contender whose graph holds build(graph, positions) once for each call.
template <class Build>
void enter(Contest& contest, const char* name, int64_t tokens, const Build& build) {
  const auto prepare = [=, call = contest.call](int calls) {
    const auto graph = std::make_shared<GgmlGraph>();
    std::vector<double> positions = positions_of(*call, tokens);
    if (!is_plain(call->rotary->spec())) positions.resize(4 * tokens);
    ggml_tensor* at = graph->holding(DType::i32, positions);
    for (int i = 0; i < calls; ++i) graph->add(build(*graph, at));
    return repeating([graph] { graph->run(); }, calls);
  };
  contest.contenders.push_back({.name = name, .prepare = prepare});
}

void add_rotation(Contest& contest, const Call& call) {
  const auto rotation = [&call](GgmlGraph& graph, ggml_tensor* at) {
    ggml_tensor* node = rope(graph, call.rotary->spec(), graph.wrap(call.first.in), at, is_in_place(call));
    return graph.into(call.first.out, node);
  };
  const int64_t tokens = call.first.in.shape[1];
  enter(contest, "ggml", tokens, rotation);
  if (call.verb == Verb::shift_rotary) return contest.targets.push_back(against("ggml", 5));
  contest.targets.push_back(against("ggml", is_in_place(call) ? 3 : 2));
  enter(contest, "posenc in ggml", tokens,
        [=](GgmlGraph& graph, ggml_tensor* at) { return ggml::adopt(rotation(graph, at)); });
  contest.targets.push_back(inside("ggml", tokens));
}

void add_cache_write(Contest& contest, const Call& call) {
  const auto [batch, tokens, heads, width] = call.first.in.shape;
  const MutableView between =
      contest.call->memory.allocate(DType::f32, {batch, tokens, heads, width}, cases::Memory::Guard::before);
  enter(contest, "ggml", tokens, [&call, between, row = heads * width](GgmlGraph& graph, ggml_tensor* at) {
    ggml_context* ctx = graph.context();
    const RotateOperand& k = call.first;
    ggml_tensor* x = graph.into(between, ggml_rms_norm(ctx, graph.wrap(k.in), k.norm->epsilon));
    x = rope(graph, call.rotary->spec(), graph.into(between, ggml_mul(ctx, x, graph.wrap(k.norm->gain))), at, true);
    return ggml_set_rows(ctx, graph.wrap(view(k.out.data, k.out.type, {k.out.shape[0], row})),
                         ggml_reshape_2d(ctx, x, row, k.in.shape[1]), graph.wrap(k.slots));
  });
  contest.targets.push_back(against("ggml", 10));
  contest.targets.push_back(against("ggml", tokens == 1 ? 20 : 10, "posenc planned"));
}

void add_quantizing(Contest& contest, const Call& call) {
  const auto prepare = [&x = call.first](int calls) {
    const auto graph = std::make_shared<GgmlGraph>();
    const auto rows = [&](const View& heads) {
      return graph->wrap(view(heads.data, heads.type, {x.in.shape[1], x.in.shape[2] * x.in.shape[3]}));
    };
    for (int i = 0; i < calls; ++i)
      graph->add(ggml_set_rows(graph->context(), rows(x.out), rows(x.in), graph->wrap(x.slots)));
    return repeating([graph] { graph->run(); }, calls);
  };
  contest.contenders.push_back({.name = "ggml", .prepare = prepare});
  contest.targets.push_back(against("ggml", 2));
}

void add_scores(Contest& contest, const Call& call) {
  const View& keys = call.second.in;
  const MutableView rotated = contest.call->memory.allocate(keys.type, {keys.shape, 4}, cases::Memory::Guard::before);
  rotate(*call.rotary, call.positions, keys, rotated).or_abort();
  const auto product = [&call](GgmlGraph& graph, ggml_tensor* rotated_keys) {
    const auto heads_first = [&](ggml_tensor* x) { return ggml_permute(graph.context(), x, 0, 2, 1, 3); };
    ggml_tensor* node =
        ggml_mul_mat(graph.context(), heads_first(rotated_keys), heads_first(graph.wrap(call.first.in)));
    node->data = const_cast<void*>(call.first.out.data);
    return node;
  };
  enter(contest, "ggml", keys.shape[1], [=, &call](GgmlGraph& graph, ggml_tensor* at) {
    return product(graph, graph.into(rotated, rope(graph, call.rotary->spec(), graph.wrap(call.second.in), at, false)));
  });
  enter(contest, "ggml mul_mat alone", keys.shape[1],
        [=](GgmlGraph& graph, ggml_tensor*) { return product(graph, graph.wrap(rotated)); });
  const bool llama_shape = call.first.in.shape[2] == 32 && keys.shape[2] == 8 && keys.shape[3] == 128;
  contest.targets.push_back(against("ggml", 10));
  contest.targets.push_back(against("ggml mul_mat alone", llama_shape ? 2 : 1));
}

}  // namespace

void add_ggml(Contest& contest) {
  const Call& call = *contest.call;
  const RotateOperand& x = call.first;
  if (is_fit_to_time() && call.verb == Verb::store && block_size(x.out.type) > 1) return add_quantizing(contest, call);
  if (!is_fit_to_time() || !call.rotary || x.in.type == DType::bf16) return;
  if (call.verb == Verb::scores) {
    if (call.second.in.type != DType::bf16 && x.in.shape[1] == 1) add_scores(contest, call);
  } else if (x.norm) {
    add_cache_write(contest, call);
  } else if ((call.verb == Verb::rotate || call.verb == Verb::shift_rotary) && x.in.type == x.out.type) {
    add_rotation(contest, call);
  }
}

// As llama.cpp builds it, but with no mask, which could only slow it. Without flash attention, V is kept transposed.
void add_ggml(Contest& contest, const DecodeStep& step) {
  if (!is_fit_to_time()) return;
  const auto [layers, keys, key_heads, width] = step.values.shape;
  const float scale = 1 / std::sqrt(static_cast<float>(width));
  const auto add = [&](const char* name, const View& values, bool flash) {
    const auto prepare = [=, out = contest.call->first.out](int calls) {
      const auto graph = std::make_shared<GgmlGraph>();
      ggml_context* ctx = graph->context();
      ggml_tensor* q = graph->wrap(heads_first(step.queries));
      for (int layer = 0; layer < calls; ++layer) {
        const auto of_layer = [&](const View& all) { return graph->wrap(cases::slice(all, 0, layer, 1)); };
        ggml_tensor* k = of_layer(heads_first(step.keys));
        ggml_tensor* node = flash ? ggml_flash_attn_ext(ctx, q, k, of_layer(values), nullptr, scale, 0, 0)
                                  : ggml_mul_mat(ctx, of_layer(values),
                                                 ggml_soft_max_ext(ctx, ggml_mul_mat(ctx, k, q), nullptr, scale, 0));
        node->data = data_of(out);
        graph->add(node);
      }
      return repeating([graph] { graph->run(); }, calls);
    };
    contest.contenders.push_back(
        {.name = name, .prepare = prepare, .gives_the_answer = flash && step.queries.shape[1] == 1});
  };
  add("ggml", heads_first(step.values), true);
  contest.targets.push_back(against("ggml", step.ggml_speedup));
  if (step.values.type == DType::f16)  // the same bytes, read as another shape
    add("ggml without flash", View(step.values.data, DType::f16, {layers, key_heads, width, keys}), false);
}

std::string describe_ggml() {
  if (!is_fit_to_time()) return "skipped: this build has no AVX2";
  std::string text = ggml_version();
  const std::pair<const char*, int> features[] = {{" AVX2", ggml_cpu_has_avx2()},
                                                  {" FMA", ggml_cpu_has_fma()},
                                                  {" F16C", ggml_cpu_has_f16c()},
                                                  {" AVX512", ggml_cpu_has_avx512()},
                                                  {" AVX512_BF16", ggml_cpu_has_avx512_bf16()},
                                                  {" NEON", ggml_cpu_has_neon()}};
  for (const auto& [name, present] : features) text += present != 0 ? name : "";
  return text;
}

}  // namespace posenc::bench
