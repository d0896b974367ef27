// Promise 3: a refused call writes nothing, and its message names the cause.

#include <cmath>

#include "support.h"

namespace posenc::test {
namespace {

Spoiled rotation() {
  Spoiled call;
  call.rotary = make({.head_dim = 8});
  call.first = {random_values(call.memory, DType::f32, {1, 3, 2, 8}), call.memory.allocate(DType::f32, {1, 3, 2, 8})};
  succeeds(call.run());
  return call;
}

Spoiled embedding() {
  Spoiled call{{.verb = Verb::embed, .sinusoid = make({.dim = 8})}};
  call.first = {random_values(call.memory, DType::f32, {10, 8}), call.memory.allocate(DType::f32, {1, 3, 8})};
  call.second.in = call.memory.holding(DType::i64, {1, 3}, {0, 1, 9});
  succeeds(call.run());
  return call;
}

}  // namespace

TEST_CASE("A bad view is refused") {
  using Spoil = void (*)(View&);
  const auto [spoil, words] = GENERATE(table<Spoil, std::string>({
      {[](View& v) { v.data = nullptr; }, "is a null pointer"},
      {[](View& v) { v.data = static_cast<const char*>(v.data) + 1; }, "not aligned for f32"},
      {[](View& v) { v.type = DType::i32; }, "has type i32"},
      {[](View& v) { v.type = static_cast<DType>(-3); }, "has type unknown"},
      {[](View& v) { v.rank = 2; }, "has 2 dimensions"},
      {[](View& v) { v.rank = 5; }, "has 5 dimensions"},
      {[](View& v) { v = View(v.data, v.type, {3, 2, 8}, {8, 1}); }, "different lengths"},
      {[](View& v) { v.shape[1] = -3; }, "shape[1] is negative: -3"},
      {[](View& v) { v.strides[1] = -16; }, "strides[1] is negative: -16"},
      {[](View& v) { v.strides[3] = 2; }, "must be contiguous"},
      {[](View& v) { v.strides[1] = INT64_MAX / 5; }, "reach overflows"},
      {[](View& v) { v = View(v.data, v.type, {1LL << 32, 1LL << 32, 2, 8}); }, "product overflows"},
      {[](View& v) { v.shape[1] = 2; }, "must have the shape of in"},
  }));
  Spoiled call = rotation();
  spoil(GENERATE(true, false) ? call.first.in : call.first.out);
  call.is_refused(kInvalid, words);
}

TEST_CASE("Every drawn call refuses an output of the wrong size") {
  for_drawn_calls(300, 10, [](const Call& drawn) {
    Spoiled call{drawn};
    --call.first.out.shape[call.first.out.rank - 1];
    call.is_refused(kInvalid, "must");
  });
}

TEST_CASE("A bad position is refused") {
  Spoiled call = rotation();
  const auto check = [&](const Positions& positions, StatusCode code, const std::string& words) {
    call.positions = positions;
    call.is_refused(code, words);
  };
  check(Positions::starting_at(kMaxPosition - 1), kRange, "positions[2] is 2147483648");
  check(Positions::starting_at(INT64_MAX), kRange, "positions[0] is 9223372036854775807");
  check(Positions::constant(-kMaxPosition - 1), kRange, "is -2147483648");
  check(call.at(DType::i32, {0, 1, -0x1p31}), kRange, "positions[2] is -2147483648");
  check(call.at(DType::i64, {0, -0x1p63, 0}), kRange, "positions[1]");
  check(call.at(DType::f32, {0, NAN, 0}), kRange, "positions[1] is nan");
  check(call.at(DType::f64, {0, 0, INFINITY}), kRange, "positions[2] is inf");
  check(call.at(DType::i32, {0, 1}), kInvalid, "positions has 2 tokens; it must have 3");
  check(call.at(DType::f16, {0, 1, 2}), kInvalid, "positions has type f16");
  check(Positions::axes(call.memory.holding(DType::i32, {2, 1, 3}, Values(6))), kInvalid, "has 2 axes");

  call.rotary.reset();
  call.cos_sin = {random_values(call.memory, DType::f32, {8, 4}), random_values(call.memory, DType::f32, {8, 4})};
  check(call.at(DType::i32, {0, 0, 8}), kRange, "positions[2] is 8; it must be in [0, 7]");
  check(call.at(DType::i32, {-1, 0, 0}), kRange, "positions[0] is -1");
  check(call.at(DType::i64, {0, 0x1p32 + 1, 0}), kRange, "positions[1] is 4294967297");
  check(Positions::starting_at(6), kRange, "positions[2] is 8");
  check(call.at(DType::f32, {0, 1, 2}), kInvalid, "it must be i32 or i64");
  call.cos_sin.cos.shape[0] = call.cos_sin.sin.shape[0] = 0;
  check(call.at(DType::i32, {0, 0, 0}), kRange, "positions[0] is 0");
}

TEST_CASE("A bad id is refused with its index") {
  const auto [type, id] = GENERATE(
      table<DType, int64_t>({{DType::i32, -1}, {DType::i32, 10}, {DType::i64, 10}, {DType::i64, (1LL << 32) + 3}}));
  Spoiled call = embedding();
  call.second.in = call.memory.holding(type, {1, 3}, {0, 1, static_cast<double>(id)});
  call.is_refused(kRange, "ids[0][2] is " + std::to_string(id) + "; it must be in [0, 9]");
}

TEST_CASE("Bad options of embed are refused") {
  Spoiled call = embedding();
  const View short_row = random_values(call.memory, DType::f32, {7});
  const auto check = [&](const EmbedOptions& options, StatusCode code, const std::string& words) {
    call.options = options;
    call.is_refused(code, words);
  };
  for (const float p : {-0.1F, 1.5F, NAN}) check({.dropout = {.p = p}}, kInvalid, "dropout.p");
  check({.scale = INFINITY}, kInvalid, "scale is inf");
  check({.combine = static_cast<Combine>(9)}, kInvalid, "combine is 9");
  check({.combine = Combine::complex}, kInvalid, "the encoding must have 16");
  check({.combine = Combine::concat}, kInvalid, "out has 8 channels; it must have 16");
  check({.row_scales = short_row}, kInvalid, "row_scales has 7 values; it must have 10");
  check({.norm = LayerNorm{.bias = short_row}}, kInvalid, "norm.bias has 7 channels");
  check({.types = {slice(random_values(call.memory, DType::f16, {2, 8}), 0, 0, 2), call.second.in}}, kRange,
        "types.ids[0][2] is 9");
  check({.learned = {short_row}}, kInvalid, "combine is not complex");
  check({.padding_id = 10}, kInvalid, "padding_id is 10");
  call.sinusoid.reset();
  call.table = {random_values(call.memory, DType::f32, {4, 8}), 2};
  check({}, kRange, "positions[2] is 2; it must be in [-2, 1]");
  check({.padding_id = 0}, kRange, "the counted positions[1] is 2");
}

TEST_CASE("Bad options of rotate are refused") {
  Spoiled call = rotation();
  refused(call.run(Threads::part(2, 2)), kInvalid, "threads.index is 2");
  refused(call.run(Threads::openmp(0)), kInvalid, "threads.count is 0");
  call.first.norm = RmsNorm{.epsilon = -1};
  call.is_refused(kInvalid, "norm.epsilon is -1");
  call.first.norm = RmsNorm{.gain = random_values(call.memory, DType::f32, {8}), .order = NormOrder::after_rotation};
  call.is_refused(StatusCode::unsupported, "takes no gain");
  call.first.norm.reset();
  call.first.out = call.memory.allocate(DType::f16, {4, 2, 8});
  call.first.slots = call.memory.holding(DType::i32, {3}, {0, -5, 4});
  call.is_refused(kRange, "slots[2] is 4; it must be at most 3");
}

TEST_CASE("Overlap is refused") {
  Spoiled call = rotation();
  const MutableView buffer = random_values(call.memory, DType::f32, {200});
  const auto at = [&](int64_t offset, const Dims& strides = {48, 16, 8, 1}, DType type = DType::f32) {
    return view(const_cast<void*>(slice(buffer, 0, offset, 1).data), type, {1, 3, 2, 8}, strides);
  };
  const auto check = [&](const RotateOperand& first, const std::string& words) {
    call.first = first;
    call.is_refused(kOverlap, words);
  };
  check({at(0), at(1)}, "out overlaps in");
  check({at(47), at(0)}, "out overlaps in");
  check({at(0), at(0, {48, 8, 24, 1})}, "out overlaps in");
  check({at(0), at(0, {48, 16, 8, 1}, DType::f16)}, "out overlaps in");
  check({at(0, {0, 32, 8, 1}), at(17, {0, 32, 8, 1})}, "out overlaps in");
  check({at(0), at(100, {48, 15, 8, 1})}, "out overlaps itself");
  check({at(0), at(100, {48, 16, 0, 1})}, "out overlaps itself");
  check({at(0), at(0), 1, RmsNorm{slice(buffer, 0, 40, 8)}}, "out overlaps norm.gain");
  call.positions = Positions::of(slice(buffer, 0, 5, 3));
  check({at(0), at(0)}, "out overlaps positions");
  call.positions = kStart;
  call.verb = Verb::rotate_qk;
  call.second = {at(0), at(0)};
  check({at(0), at(0)}, "q.out overlaps k.out");
  check({at(0), at(100)}, "k.out overlaps q.in");
}

TEST_CASE("No accepted pair of slices shares a byte") {
  Dice dice(5);
  const Rotary rotary = make({.head_dim = 2});
  float buffer[256] = {};
  int accepted = 0;
  for (int trial = 0; trial < 20000; ++trial) {
    const auto draw = [&] {
      return view(buffer + dice.between(0, 12), {2, 2, 2, 2},
                  {dice.pick({2, 16, 32, 33}), dice.pick({4, 8, 16}), dice.pick({2, 4, 8}), 1});
    };
    const MutableView in = draw();
    const MutableView out = draw();
    if (!rotate(rotary, kStart, in, out).ok()) continue;
    std::fill(std::begin(buffer), std::end(buffer), 0.0F);
    const Values marks = dice.reals(16, 1, 2);
    reference::write(marks, out);
    near(out, marks, 1e-6);
    REQUIRE((read(in) == Values(16) || read(in) == read(out)));
    ++accepted;
  }
  CHECK(accepted > 100);
}

TEST_CASE("Empty input succeeds") {
  float* none = nullptr;
  const int32_t* no_ids = nullptr;
  const float weights[8] = {};
  const Sinusoid sinusoid = make({.dim = 8});
  const Rotary rotary = make({.head_dim = 8});
  for (const Dims& shape : {Dims{0, 2, 2, 8}, Dims{2, 0, 2, 8}, Dims{2, 2, 0, 8}}) {
    succeeds(rotate(rotary, kStart, view(none, shape), view(none, shape)));
    succeeds(shift(rotary, kStart, view(none, shape), view(none, shape)));
    succeeds(store(view(none, shape), view(none, shape), {.norm = RmsNorm()}));
  }
  succeeds(store(view(none, {2, 2, 0}), view(none, {2, 2, 0}), {.norm = RmsNorm()}));
  succeeds(fill_table(sinusoid, Positions::of(view(no_ids, {0})), view(none, {0, 8})));
  succeeds(encode(sinusoid, kStart, view(none, {3, 0, 8}), view(none, {3, 0, 8})));
  succeeds(
      embed(sinusoid, kStart, view(weights, {1, 8}), view(no_ids, {0, 5}), view(none, {0, 5, 8}), {.padding_id = 0}));
  succeeds(scores(rotary, kStart, view(weights, {1, 1, 8}), view(none, {0, 1, 8}), view(none, {1, 1, 0})));
  succeeds(locate(sinusoid, view(none, {0, 8}), view(none, DType::i32, {0})));
}

TEST_CASE("A bad spec is refused") {
  const auto [spec, words] = GENERATE(table<RotarySpec, std::string>({
      {RotarySpec(), "head_dim is 0"},
      {{.head_dim = 65538}, "head_dim is 65538"},
      {{.head_dim = 7}, "rotary_dim is 7"},
      {{.head_dim = 16, .rotary_dim = 7}, "rotary_dim is 7"},
      {{.head_dim = 16, .rotary_dim = 18}, "rotary_dim is 18"},
      {{.head_dim = 16, .base = NAN}, "base is nan"},
      {{.head_dim = 16, .base = 1e-30}, "at most 2^20"},
      {{.head_dim = 2048, .pairing = Pairing::deinterleave}, "at most 1024"},
      {{.head_dim = 16, .block_dim = 6}, "block_dim is 6"},
      {{.head_dim = 16, .scaling = {.factor = 2}}, "no schedule"},
      {{.head_dim = 16, .scaling = {Schedule::linear, 0}}, "scaling.factor is 0"},
      {{.head_dim = 16, .scaling = {Schedule::yarn, 4}}, "scaling.original_length is 0"},
      {{.head_dim = 16, .scaling = {Schedule::dynamic_ntk, 4, 2048}}, "scaling.length is 0"},
      {{.head_dim = 16, .scaling = {Schedule::longrope, 4, 2048, 1}}, "short_factors has 0 values"},
      {{.head_dim = 4, .scaling = {.attention_factor = 1e300}}, "the magnitude"},
      {{.head_dim = 4, .scaling = {.short_factors = {1, 2}}}, "scaling.short_factors is set, but"},
      {{.head_dim = 4, .scaling = {.schedule = Schedule::linear, .mscale = 1}}, "scaling.mscale is set, but"},
      {{.head_dim = 4, .scaling = {.fraction = 0.5}}, "scaling.fraction is set, but"},
      {{.head_dim = 4, .frequencies = {1}}, "number of frequencies"},
      {{.head_dim = 4, .frequencies = {1, INFINITY}}, "pair 1"},
      {{.head_dim = 4, .divisors = {1, 0}}, "divisors[1] is 0"},
      {{.head_dim = 16, .axes = {AxisLayout::sectioned, {4, 2, 3}}}, "sum to 9; there are 8 pairs"},
      {{.head_dim = 16, .axes = {.sections = {4, 2, 2}}}, "axes.layout ignores it"},
  }));
  refused(Rotary::create(spec).status(), kInvalid, words);
}

TEST_CASE("A bad sinusoid is refused") {
  refused(Sinusoid::create({}).status(), kInvalid, "dim is 0");
  refused(Sinusoid::create({.dim = 65537}).status(), kInvalid, "dim is 65537");
  refused(Sinusoid::create({.dim = 8, .base = -1}).status(), kInvalid, "base is -1");
  refused(Sinusoid::create({.dim = 8, .grid = {{0, 4}, {1, 2}}}).status(), kInvalid, "the grid's width is 6");
  refused(sinusoid_preset("wisper", 8).status(), kInvalid, "grid-3d");
  refused(sinusoid_preset("whisper", 7).status(), kInvalid, "a multiple of 2");
}

TEST_CASE("A message that is too long is cut between characters") {
  const std::string start(Status::kMessageBytes - 3, 'a');
  CHECK(Status(kInvalid, (start + "€").c_str()).message() == start);  // three bytes, and room for two
  CHECK(Status(kInvalid, (start + "éb").c_str()).message() == start + "é");
}

}  // namespace posenc::test
