// Quantized rows and attention, against ggml's own.

#include <cstdio>

#include "../attention_support.h"
#include "../quantized_support.h"
#include "cases/ggml_graph.h"

namespace posenc::test {
namespace {

using cases::GgmlGraph;

// The call has no encoding, and no option but those that ggml has.
View flash_attention(Call& call) {
  const AttendOptions& options = call.attention;
  GgmlGraph graph;
  const View& mask = options.mask;
  ggml_tensor* node =
      ggml_flash_attn_ext(graph.context(), graph.wrap(heads_first(call.first.in)),
                          graph.wrap(heads_first(call.second.in)), graph.wrap(heads_first(call.values)),
                          mask.given() ? graph.wrap(mask) : nullptr, *options.scale, 0, options.soft_cap);
  if (options.sinks.given()) ggml_flash_attn_ext_add_sinks(node, graph.wrap(options.sinks));
  const View out = call.memory.allocate(DType::f32, {call.first.out.shape, 4});
  graph.add(graph.into(out, node));
  graph.run();
  return out;
}

}  // namespace

TEST_CASE("Quantized rows have the bytes of ggml's reference quantizer, and the values that it reads") {
  const auto [type, theirs] =
      GENERATE(table<DType, ggml_type>({{DType::q8_0, GGML_TYPE_Q8_0}, {DType::q4_0, GGML_TYPE_Q4_0}}));
  const Values values = awkward_blocks();
  const std::vector<float> floats(values.begin(), values.end());
  const int64_t count = std::ssize(values);
  const GgmlGraph starts_ggml;
  Bytes wanted(static_cast<size_t>(size_of(type, count)));
  std::vector<float> wanted_back(values.size());
  ggml_get_type_traits(theirs)->from_float_ref(floats.data(), wanted.data(), count);
  ggml_get_type_traits(theirs)->to_float(wanted.data(), wanted_back.data(), count);
  on_every_isa([&, own = type] {
    Bytes got(wanted.size());
    std::vector<float> back(values.size());
    succeeds(store(view(floats.data(), {1, 1, count}), view(got.data(), own, {1, 1, count})));
    succeeds(store(view(wanted.data(), own, {1, 1, count}), view(back.data(), {1, 1, count})));
    REQUIRE(got == wanted);
    REQUIRE(back == wanted_back);
  });
}

TEST_CASE("attend agrees with ggml's flash attention on a mask, a soft cap and sinks") {
  const DType type = GENERATE(DType::f32, DType::q8_0, DType::q4_0);
  Call call = attention({.keys = 100, .heads = 6, .key_heads = 2, .head_dim = 64, .type = type});
  call.rotary.reset();
  Values mask = Dice(4).reals(100, -2, 2);
  std::fill_n(mask.begin() + 20, 30, -HUGE_VAL);
  call.attention = {.scale = 0.125F,
                    .mask = call.memory.holding(DType::f16, {100}, mask),
                    .soft_cap = 2,
                    .sinks = random_values(call.memory, DType::f32, {6})};
  near(flash_attention(call), result_of(call), type == DType::f32 ? 1e-5 : 5e-3);  // it quantizes the query too
}

// `posenc_ggml_tests '[error]'` prints the table of docs/accuracy.md.
TEST_CASE("attend stays exact as the keys grow, where ggml's sum in f16 does not", "[error]") {
  std::printf("%8s %10s %10s\n", "keys", "posenc", "ggml");
  for (const int64_t keys : {128, 1024, 8192, 65536}) {
    Call call = attention({.keys = keys, .heads = 4, .key_heads = 1, .head_dim = 64});
    call.rotary.reset();
    call.attention.scale = 0.125F;
    reference::write(Dice(5).reals(keys * 64, 0, 1), as_mutable(call.values));
    const reference::Expected exact = call.expected()[0];
    succeeds(call.run());
    const reference::Deviation ours = reference::compare(exact, call.first.out);
    const reference::Deviation theirs = reference::compare(exact, flash_attention(call));
    std::printf("%8jd %10.1e %10.1e\n", static_cast<intmax_t>(keys), ours.error, theirs.error);
    CHECK(ours.ok());
    CHECK(ours.error * 100 < theirs.error);
  }
}

}  // namespace posenc::test
