// RMSNorm and LayerNorm, on rows whose squares do not fit f32 too.

#include <cmath>

#include "support.h"

namespace posenc::test {

TEST_CASE("RMSNorm gives the normalized row at any size of its values") {
  const DType type = GENERATE(DType::f32, DType::bf16);
  const double size = GENERATE(0x1p66, 0x1p125, 0x1p-100);  // 2^66 is 7e19
  const NormOrder order = GENERATE(NormOrder::before_rotation, NormOrder::after_rotation);
  Memory memory;
  // The middle head has a mean square of 6.25 size^2, and its neighbours one of 1.
  const MutableView x = memory.holding(type, {1, 3, 4}, {1, 1, 1, 1, 3 * size, 0, -4 * size, 0, 1, -1, 1, -1});
  const MutableView out = memory.allocate(DType::f32, {1, 3, 4});
  const Values normalized = {1, 1, 1, 1, 1.2, 0, -1.6, 0, 1, -1, 1, -1};
  const RmsNorm norm{.epsilon = 0, .order = order};
  on_every_isa([&] {
    succeeds(store(x, out, {.norm = norm}));
    near(out, normalized, 1e-6);
    succeeds(rotate(make({.head_dim = 4}), kStart, x, out, {.norm = norm}));
    near(out, normalized, 1e-6);
  });
}

TEST_CASE("A row with 1e20 in it is normalized like any other") {
  const int64_t width = GENERATE(6, 128, 3000);
  Call call{.verb = GENERATE(Verb::rotate, Verb::embed),
            .rotary = make({.head_dim = width, .scaling = {Schedule::yarn, 4, 4096}})};
  Values values = Dice(1).reals(20 * width, -2, 2);
  values[17 * width + 1] = 1e20;
  const Dims shape = call.verb == Verb::rotate ? Dims{4, 5, width} : Dims{20, width};
  call.first = {call.memory.holding(DType::f32, shape, values), call.memory.allocate(DType::f32, shape)};
  call.first.norm = GENERATE(true, false) ? RmsNorm{random_values(call.memory, DType::f32, {width})}
                                          : RmsNorm{.order = NormOrder::after_rotation};
  call.options.norm = LayerNorm();
  call.second.in = call.memory.holding(DType::i32, {20}, Values(20, 17));
  agrees_with_reference(call);
}

TEST_CASE("LayerNorm gives the normalized row at any size of its values") {
  const double size = GENERATE(1e20, 8e37, 1e-30);  // at 8e37 even the sum overflows
  Memory memory;
  const MutableView out = memory.allocate(DType::f32, {2, 4});
  const MutableView weights = memory.holding(DType::f32, {2, 4}, {size, 3 * size, size, 3 * size, 5, 5, 7, 7});
  on_every_isa([&] {
    succeeds(embed(std::nullopt, kStart, weights, memory.holding(DType::i32, {2}, {0, 1}), out,
                   {.norm = LayerNorm{.epsilon = 0}}));
    near(out, {-1, 1, -1, 1, -1, -1, 1, 1}, 1e-6);
  });
}

TEST_CASE("Each head may have a gain of its own") {
  Memory memory;
  const MutableView x = memory.holding(DType::f32, {2, 2, 2}, {5, 5, 5, 5, -2, 2, -2, 2});
  const RmsNorm norm{.gain = memory.holding(DType::f16, {2, 2}, {1, 2, 3, 4}), .epsilon = 0};
  for (int index = 0; index < 2; ++index) {
    for (int64_t t = 0; t < 2; ++t) {  // one token, so that the parts are heads
      const MutableView token = slice(x, 0, t, 1);
      succeeds(rotate(make({.head_dim = 2}), kStart, token, token, {.norm = norm, .threads = Threads::part(index, 2)}));
    }
  }
  near(x, {1, 2, 3, 4, -1, 2, -3, 4}, 1e-6);
  const MutableView three_heads = random_values(memory, DType::f32, {1, 3, 2});
  refused(store(three_heads, three_heads, {.norm = norm}), StatusCode::invalid_argument, "norm.gain has 2 heads");
}

}  // namespace posenc::test
