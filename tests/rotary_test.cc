// rotate(), shift() and scores(), against values from mathematics.

#include <cmath>
#include <numeric>

#include "support.h"

namespace posenc::test {

TEST_CASE("Each pairing turns its own channels") {
  // Channels (1, 2, 3, 4) at position 1, with frequencies 1 and 0.01.
  const auto re = [](double a, double b, double angle) { return a * std::cos(angle) - b * std::sin(angle); };
  const auto im = [](double a, double b, double angle) { return a * std::sin(angle) + b * std::cos(angle); };
  const auto [pairing, turned] = GENERATE_COPY(table<Pairing, Values>({
      {Pairing::half, {re(1, 3, 1), re(2, 4, 0.01), im(1, 3, 1), im(2, 4, 0.01)}},
      {Pairing::adjacent, {re(1, 2, 1), im(1, 2, 1), re(3, 4, 0.01), im(3, 4, 0.01)}},
      {Pairing::deinterleave, {re(1, 2, 1), re(3, 4, 0.01), im(1, 2, 1), im(3, 4, 0.01)}},
  }));
  Values head(16);
  std::iota(head.begin(), head.end(), 1);
  Memory memory;
  const MutableView out = memory.allocate(DType::f32, {1, 1, 16});
  on_every_isa([&, pairing = pairing, turned = turned] {
    succeeds(rotate(make({.head_dim = 16, .rotary_dim = 4, .pairing = pairing}), Positions::constant(1),
                    memory.holding(DType::f32, {1, 1, 16}, head), out));
    near(slice(out, 2, 0, 4), turned, 7 * 0x1p-22);
    CHECK(read(slice(out, 2, 4, 12)) == Values(head.begin() + 4, head.end()));
  });
}

TEST_CASE("Q and K rotate inside a packed buffer, and V and the gaps keep their bits") {
  Call call{.verb = Verb::rotate_qk,
            .rotary = make({.head_dim = 24, .rotary_dim = 8, .span = Span::trailing}),
            .positions = Positions::starting_at(9)};
  const bool heads_first = GENERATE(false, true);
  const MutableView packed =
      call.memory.allocate(DType::bf16, {2, 5, 8, 24}, heads_first ? Dims{1000, 25, 125, 1} : Dims{1000, 200, 25, 1});
  reference::write(Dice(1).reals(cases::element_count(packed), -2, 2), packed);
  const Values values = read(slice(packed, 2, 6, 2));
  const Values leading = read(slice(packed, 3, 0, 16));
  call.first = {slice(packed, 2, 0, 4), slice(packed, 2, 0, 4)};
  call.second = {slice(packed, 2, 4, 2), slice(packed, 2, 4, 2)};
  agrees_with_reference(call);
  CHECK(read(slice(packed, 2, 6, 2)) == values);
  CHECK(read(slice(packed, 3, 0, 16)) == leading);
}

TEST_CASE("One token splits across parts by head") {
  Memory memory;
  const MutableView x = random_values(memory, DType::f32, {1, 8, 16});
  const MutableView out = memory.holding(DType::f32, {1, 8, 16}, Values(128));
  succeeds(rotate(make({.head_dim = 16}), kStart, x, out, {.threads = Threads::part(1, 2)}));
  CHECK(read(slice(out, 1, 0, 4)) == Values(64));
  CHECK(read(slice(out, 1, 4, 4)) == read(slice(x, 1, 4, 4)));
}

TEST_CASE("Each layout gives its pairs their axes") {
  const auto [axes, letters] = GENERATE(table<Axes, std::string>({{{AxisLayout::sectioned, {4, 2, 2}}, "TTTTHHWW"},
                                                                  {{AxisLayout::interleaved, {4, 2, 2}}, "THWTHWTT"},
                                                                  {{AxisLayout::ernie, {3, 3, 2}}, "HWHWHWTT"}}));
  Values expected;
  for (size_t i = 0; i < 8; ++i)
    expected.push_back(std::sin((letters[i] == 'T'   ? 3
                                 : letters[i] == 'H' ? 11
                                                     : 29) *
                                std::pow(1e4, -static_cast<double>(i) / 8)));
  Memory memory;
  const MutableView sin = memory.allocate(DType::f32, {1, 8});
  succeeds(fill_table(make({.head_dim = 16, .axes = axes}),
                      Positions::axes(memory.holding(DType::i32, {3, 1, 1}, {3, 11, 29})),
                      memory.allocate(DType::f32, {1, 8}), sin));
  near(sin, expected, 0x1p-23);
}

TEST_CASE("Text on a multi-axis encoding has the bits of the one-axis encoding") {
  Memory memory;
  const MutableView x = random_values(memory, DType::f32, {2, 3, 128});
  const MutableView out = memory.allocate(DType::f32, {2, 3, 128});
  const Rotary several = make({.head_dim = 128, .axes = {AxisLayout::interleaved, {24, 20, 20}}});
  on_every_isa([&] {
    succeeds(rotate(make({.head_dim = 128}), Positions::starting_at(70000), x, out));
    const Values plain = read(out);
    for (const Positions& text :
         {Positions::starting_at(70000),
          Positions::axes(memory.holding(DType::i32, {3, 1, 2}, {7e4, 70001, 7e4, 70001, 7e4, 70001}))}) {
      succeeds(rotate(several, text, x, out));
      CHECK(read(out) == plain);
    }
  });
}

TEST_CASE("A fused result is the f32 result, rounded once") {
  const DType type = GENERATE(DType::f16, DType::bf16);
  Memory memory;
  const Rotary rotary = make({.head_dim = 80, .rotary_dim = 64});
  const MutableView k = random_values(memory, DType::f32, {3, 4, 80});
  const RmsNorm norm = GENERATE(true, false) ? RmsNorm{random_values(memory, type, {80}), 1e-6F, 1}
                                             : RmsNorm{.order = NormOrder::after_rotation};
  const MutableView wide = memory.allocate(DType::f32, {3, 4, 80});
  const MutableView cache = memory.allocate(type, {5, 4, 80});
  on_every_isa([&] {
    succeeds(rotate(rotary, kStart, k, wide, {.norm = norm}));
    succeeds(rotate(rotary, kStart, k, cache, {.norm = norm, .slots = memory.holding(DType::i64, {3}, {2, 3, 4})}));
    CHECK(read(slice(cache, 0, 2, 3)) == read(memory.holding(type, {3, 4, 80}, read(wide))));
  });
}

TEST_CASE("Where a slot repeats the last token wins, and a negative slot is skipped") {
  Memory memory;
  const MutableView k = memory.holding(DType::f32, {2, 3, 1, 2}, {1, 1, 2, 2, 3, 3, 4, 4, 5, 5, 6, 6});
  const MutableView cache = memory.holding(DType::f32, {3, 1, 2}, Values(6));
  const MutableView slots = memory.holding(DType::i32, {2, 3}, {2, 2, 0, 0, -1, -9});
  const int parts = GENERATE(1, 2, 6);
  for (int index = parts - 1; index >= 0; --index) {
    succeeds(rotate(make({.head_dim = 2}), Positions::constant(0), k, cache,
                    {.slots = slots, .threads = Threads::part(index, parts)}));
  }
  CHECK(read(cache) == Values{4, 4, 0, 0, 2, 2});
}

TEST_CASE("Shifting a key eight times under YaRN moves it and keeps its size") {
  const Rotary rotary = make({.head_dim = 64,
                              .pairing = GENERATE(Pairing::half, Pairing::adjacent, Pairing::deinterleave),
                              .scaling = {Schedule::yarn, 4, 4096}});
  Memory memory;
  const MutableView key = random_values(memory, DType::f32, {1, 2, 64});
  const MutableView cached = memory.allocate(DType::f32, {1, 2, 64});
  succeeds(rotate(rotary, Positions::constant(900), key, cached));
  for (int i = 0; i < 8; ++i) succeeds(shift(rotary, Positions::constant(-100), cached, cached));
  near(cached, reference::rotate(rotary, Positions::constant(100), key, cached).values, 9 * 8 * 0x1p-22);
}

TEST_CASE("shift skips a row whose distance is 0") {
  Memory memory;
  const MutableView keys = memory.holding(DType::f16, {2, 1, 2}, {INFINITY, 1, 1, 0});
  succeeds(shift(make({.head_dim = 2}), Positions::of(memory.holding(DType::i32, {2}, {0, -1})), keys, keys));
  CHECK(read(slice(keys, 0, 0, 1)) == Values{INFINITY, 1});
  near(slice(keys, 0, 1, 1), {std::cos(1), -std::sin(1)}, 0x1p-22);
}

TEST_CASE("A score depends on the distance alone, and a query head reads its group's key head") {
  Memory memory;
  const Rotary rotary = make({.head_dim = 2});
  const MutableView queries = memory.holding(DType::f32, {1, 4, 2}, {1, 0, 2, 0, 3, 0, 4, 0});
  const MutableView out = memory.allocate(DType::f32, {1, 4, 1});
  succeeds(rotate(rotary, Positions::constant(1'000'000'003), queries, queries));
  succeeds(scores(rotary, Positions::constant(1'000'000'000), queries,
                  memory.holding(DType::f16, {1, 2, 2}, {1, 0, 10, 0}), out, {.scale = 0.5F}));
  near(out, {0.5 * std::cos(3), std::cos(3), 15 * std::cos(3), 20 * std::cos(3)}, 1e-5);
}

TEST_CASE("Schedules give their published values") {
  const auto close = [](double got, double wanted) { return std::abs(got / wanted - 1) < 1e-6; };
  CHECK(close(make({.head_dim = 64, .base = 5e5, .scaling = {Schedule::llama3, 32, 8192}}).frequencies().back(),
              9.41831e-8));
  CHECK(close(make({.head_dim = 64, .scaling = {Schedule::yarn, 8, 4096}}).magnitude(), 1.207944));
  RotarySpec longrope{.head_dim = 2,
                      .scaling = {.schedule = Schedule::longrope,
                                  .original_length = 16,
                                  .length = 16,
                                  .short_factors = {2},
                                  .long_factors = {8}}};
  CHECK(make(longrope).frequencies()[0] == 0.5);
  longrope.scaling.length = 17;
  CHECK(make(longrope).frequencies()[0] == 0.125);
}

TEST_CASE("heads_first gives each token of [batch, heads, tokens, channels] its own position") {
  Memory memory;
  const MutableView x = memory.holding(DType::f32, {1, 2, 2, 2}, {1, 0, 1, 0, 2, 0, 2, 0});
  succeeds(rotate(make({.head_dim = 2}), kStart, heads_first(x), heads_first(x)));
  near(x, {1, 0, std::cos(1), std::sin(1), 2, 0, 2 * std::cos(1), 2 * std::sin(1)}, 0x1p-21);
}

TEST_CASE("inverse undoes rotate, with its magnitude and its de-interleaving") {
  const Pairing pairing = GENERATE(Pairing::half, Pairing::adjacent, Pairing::deinterleave);
  const Rotary rotary =
      make({.head_dim = 72, .rotary_dim = 64, .pairing = pairing, .scaling = {Schedule::yarn, 32, 4096}});
  Memory memory;
  const MutableView cos = memory.allocate(DType::f16, {12, 32});
  const MutableView sin = memory.allocate(DType::f16, {12, 32});
  succeeds(fill_table(rotary, kStart, cos, sin));
  const MutableView x = random_values(memory, DType::f32, {3, 2, 72});
  const MutableView y = memory.allocate(DType::f32, {3, 2, 72});
  on_every_isa([&] {
    for (const RotaryEncoding& encoding : {RotaryEncoding(rotary), RotaryEncoding(CosSinTable{cos, sin, pairing})}) {
      succeeds(rotate(encoding, Positions::starting_at(9), x, y));
      succeeds(rotate(encoding, Positions::starting_at(9), y, y, {.inverse = true}));
      near(y, read(x), 2 * 8 * 0x1p-22);  // two turns of pairs whose sizes sum to at most 4, each with a magnitude
    }
  });
}

TEST_CASE("store scales, converts and scatters, and turns nothing") {
  Memory memory;
  const MutableView cache = memory.holding(DType::f16, {3, 1, 3}, Values(9));
  on_every_isa([&] {
    succeeds(store(memory.holding(DType::f32, {3, 1, 3}, {1, 2, 1024.5, 7, 7, 7, 4, 5, 6}), cache,
                   {.scale = 2, .slots = memory.holding(DType::i32, {3}, {2, -1, 0})}));
    CHECK(read(cache) == Values{8, 10, 12, 0, 0, 0, 2, 4, 2048});
  });
}

}  // namespace posenc::test
