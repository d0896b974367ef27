// What attend() computes, and what it refuses.

#include <cmath>
#include <numbers>

#include "attention_support.h"
#include "cases/pages.h"

namespace posenc::test {
namespace {

// One query of (1, 0) at position 1, and two keys with the values 0 and 1. So the output is the second key's weight.
struct TwoKeys {
  Memory memory;
  View query = memory.holding(DType::f32, {1, 1, 2}, {1, 0});
  View keys = memory.holding(DType::f32, {2, 1, 2}, {3, 0, 2, 0});
  View values = memory.holding(DType::f32, {2, 1, 1}, {0, 1});
  MutableView out = memory.allocate(DType::f32, {1, 1, 1});

  void gives(double weight, detail::AttendArgument encoding, const AttendOptions& options = {}, int64_t now = 1) const {
    on_every_isa([&] {
      succeeds(attend(encoding, Positions::constant(now), kStart, query, keys, values, out, options));
      near(out, {weight}, 1e-6);
    });
  }
};

double second_weight(double first_score, double second_score) { return 1 / (1 + std::exp(first_score - second_score)); }

}  // namespace

TEST_CASE("attend's defaults are the model's, and each option is its formula") {
  TwoKeys two;
  const double scale = 1 / std::numbers::sqrt2;
  const double turned = 3 * std::cos(1.0);  // the first key is one radian behind
  two.gives(second_weight(3 * scale, 2 * scale), std::nullopt);
  two.gives(second_weight(turned * scale, 2 * scale), make({.head_dim = 2}));
  two.gives(second_weight(turned * scale * 1.5, 2 * scale * 1.5), make({.head_dim = 2, .softmax_factor = 1.5}));
  const double by_position = 1 + 0.5 * std::numbers::ln2;
  two.gives(second_weight(turned * by_position, 2 * by_position), make({.head_dim = 2, .query_scale = {.beta = 0.5}}),
            {.scale = 1});
  two.gives(second_weight(3 * by_position, 2 * by_position), std::nullopt,
            {.scale = 1, .query_scale = QueryScale{.beta = 0.5}});
  two.gives(second_weight(3 * scale - 0x1p-8, 2 * scale), Alibi::create({.heads = 1}).value());

  const View buckets = two.memory.holding(DType::f32, {4, 1}, {10, 8, 0, 20});
  two.gives(second_weight(3 + 8, 2 + 10), T5Bias::create({.table = buckets}).value());
  two.gives(0, T5Bias::create({.table = buckets}).value(), {}, 0);
  two.gives(second_weight(3 + 10, 2 + 20), T5Bias::create({.table = buckets, .bidirectional = true}).value(), {}, 0);

  two.gives(0, std::nullopt, {}, 0);
  two.gives(second_weight(3, 2), std::nullopt, {.scale = 1, .causal = false}, 0);
  two.gives(1, std::nullopt, {.window = 1});
  two.gives(0, std::nullopt, {.lengths = two.memory.holding(DType::i32, {1}, {1})});
  const View mask = two.memory.holding(DType::f16, {2}, {0, 1.5});
  two.gives(second_weight(2 * std::tanh(1.5), 2 * std::tanh(1.0) + 1.5), std::nullopt,
            {.scale = 1, .mask = mask, .soft_cap = 2});
  two.gives(std::exp(2.0) / (std::exp(3.0) + std::exp(2.0) + std::exp(4.0)), std::nullopt,
            {.scale = 1, .sinks = two.memory.holding(DType::bf16, {1}, {4})});
  // transformers masks with the lowest f32, which is still a number.
  two.gives(0.5, std::nullopt, {.mask = two.memory.holding(DType::f32, {2}, {-0x1.fffffep127, -0x1.fffffep127})});
}

TEST_CASE("Each usual head size, group and cache type is right") {
  const DType type = GENERATE(DType::f32, DType::f16, DType::bf16, DType::q8_0, DType::q4_0);
  for (const int64_t head_dim : {64, 80, 96, 128, 256}) {
    for (const int64_t group : {1, 2, 7, 8}) {
      if (head_dim % block_size(type) != 0) continue;
      CAPTURE(type, head_dim, group);
      Call call = attention({.keys = 37, .heads = 2 * group, .key_heads = 2, .head_dim = head_dim, .type = type});
      agrees_with_reference(call);
      call.rotary = make({.head_dim = head_dim, .rotary_dim = head_dim == 256 ? 64 : 0, .pairing = Pairing::adjacent});
      agrees_with_reference(call);
    }
  }
}

TEST_CASE("attend takes latent heads, the widest values, and heads of many blocks in place") {
  Call latent = attention({.keys = 35, .heads = 16, .key_heads = 1, .head_dim = 576, .type = DType::q8_0});
  latent.rotary = make({.head_dim = 576, .rotary_dim = 64, .pairing = Pairing::adjacent, .span = Span::trailing});
  latent.values = slice(latent.second.in, 3, 0, 512);
  latent.first.out = slice(latent.first.out, 3, 0, 512);
  agrees_with_reference(latent);

  Call widest = attention({.keys = 35, .heads = 2, .key_heads = 1, .head_dim = kMaxValueChannels});
  widest.first.out = widest.memory.allocate(DType::bf16, {1, 1, 2, kMaxValueChannels});
  agrees_with_reference(widest);

  Call blocks = attention({.keys = 35, .heads = 2, .key_heads = 1, .head_dim = 128});
  blocks.rotary = make({.head_dim = 128, .block_dim = 2});
  blocks.first.out = as_mutable(blocks.first.in);
  agrees_with_reference(blocks);
}

TEST_CASE("Only the distances matter, however far the positions are from 0") {
  Call call = attention({.keys = 100, .heads = 4, .key_heads = 2, .head_dim = 64});
  const Values at_start = result_of(call);
  call.positions = Positions::starting_at(kMaxPosition - 99);
  call.query_positions = Positions::constant(kMaxPosition);
  succeeds(call.run());
  near(call.first.out, at_start, 1e-5);
}

TEST_CASE("The error does not grow with the keys") {
  Call call = attention({.keys = 20000, .heads = 1, .key_heads = 1, .head_dim = 16});
  fill(call.values, 0.5625);
  on_every_isa([&] {
    succeeds(call.run());
    near(call.first.out, Values(16, 0.5625), 2e-6);
  });
}

TEST_CASE("NaN in a masked row changes no bit") {
  const DType type = GENERATE(DType::f16, DType::q8_0);
  Call call = attention({.keys = 70, .heads = 4, .key_heads = 1, .head_dim = 32, .type = type, .queries = 3});
  // The rows that must not change are those of some queries and heads.
  View unchanged = call.first.out;
  int64_t hidden = 0;
  SECTION("by causality") { hidden = 69, unchanged = slice(unchanged, 1, 0, 2); }
  SECTION("by the window") { hidden = 30, call.attention.window = 38, unchanged = slice(unchanged, 1, 1, 2); }
  SECTION("by the length") { hidden = 50, call.attention.lengths = call.memory.holding(DType::i64, {1}, {50}); }
  SECTION("by one head's mask") {
    Values mask(size_t{4} * 70, 0.25);
    mask[2 * 70 + 33] = -HUGE_VAL;
    hidden = 33, call.attention.mask = call.memory.holding(DType::f32, {1, 4, 70}, mask),
    unchanged = slice(unchanged, 2, 2, 1);
  }
  const Memory::Snapshot clean = call.memory.snapshot();
  on_every_isa([&] {
    call.memory.restore(clean);
    succeeds(call.run());
    const Values before = read(unchanged);
    for (const View& cache : {call.second.in, call.values}) fill(slice(cache, 1, hidden, 1), NAN);
    succeeds(call.run());
    CHECK(read(unchanged) == before);
    CHECK(std::isnan(read(call.first.out)[0] + read(call.first.out).back()) != call.attention.lengths.given());
  });
}

TEST_CASE("A masked key is not even read") {
  const auto page = static_cast<int64_t>(cases::page_bytes());
  Call call = attention({.keys = 40, .heads = 2, .key_heads = 1, .head_dim = 64});
  call.values = call.second.in =
      call.memory.allocate(DType::f16, {1, 40, 1, 64}, {0, page / 2, 0, 1}, Memory::Guard::before);
  fill(call.values, 0.75);
  Values mask(40);
  for (int64_t key = 1; key < 40; key += key < 20 ? 3 : 1) {
    mask[key] = -HUGE_VAL;
    cases::close_pages(slice(call.values, 1, key, 1).data, cases::page_bytes());
  }
  call.attention.mask = call.memory.holding(DType::bf16, {40}, mask);
  on_every_isa([&] {
    succeeds(call.run());
    near(call.first.out, Values(128, 0.75), 1e-6);
  });
}

TEST_CASE("A query with no key gives zeros") {
  Call call = attention({.keys = 40, .heads = 2, .key_heads = 1, .head_dim = 8});
  SECTION("in an empty cache") { call.values = call.second.in = slice(call.values, 1, 0, 0); }
  SECTION("at length 0") { call.attention.lengths = call.memory.holding(DType::i32, {1}, {0}); }
  SECTION("before every key") { call.query_positions = Positions::constant(-1); }
  SECTION("under a mask, beside a sink") {
    call.attention.mask = call.memory.holding(DType::f16, {40}, Values(40, -HUGE_VAL));
    call.attention.sinks = call.memory.holding(DType::f32, {2}, {1, -HUGE_VAL});
  }
  call.attention.workspace = call.memory.scratch(attend_workspace_bytes(call.first.out, 40));
  for (const Threads threads : {Threads::serial(), Threads::openmp(2)}) {
    fill(call.first.out, NAN);
    CHECK(result_of(call, threads) == Values(16, 0));
  }
}

TEST_CASE("With several axes a query sees the keys before it in the cache, even a video's later frames") {
  TwoKeys two;
  const Rotary rope = make({.head_dim = 2, .axes = {.layout = AxisLayout::listed, .pair_axes = {1}}});
  const Positions frames = Positions::axes(two.memory.holding(DType::i32, {2, 1, 2}, {9, 1, 1, 1}));
  succeeds(attend(rope, Positions::constant(1), frames, two.query, two.keys, two.values, two.out, {.scale = 1}));
  near(two.out, {second_weight(3, 2)}, 1e-6);
  const AttendOptions padded{.window = 2, .mask = two.memory.holding(DType::f32, {2}, {0, -HUGE_VAL})};
  refused(attend(rope, Positions::constant(1), frames, two.query, two.keys, two.values, two.out, padded), kInvalid,
          "need lengths");
}

TEST_CASE("Positions past a sequence's length need not be valid") {
  Spoiled call = attention({.keys = 6, .heads = 1, .key_heads = 1, .head_dim = 4, .batch = 2});
  call.rotary.reset();
  call.cos_sin = {random_values(call.memory, DType::f32, {4, 2}), random_values(call.memory, DType::f32, {4, 2})};
  call.query_positions = Positions::constant(3);
  call.attention.lengths = call.memory.holding(DType::i32, {2}, {2, 4});
  agrees_with_reference(call);
  call.positions = Positions::of(call.memory.holding(DType::i32, {2, 6}, {0, 1, -1, -1, -1, -1, 0, 1, 2, 3, 1e9, -1}));
  agrees_with_reference(call);
  call.attention.lengths = call.memory.holding(DType::i32, {2}, {2, 5});
  call.is_refused(kRange, "key_positions[1][4] is 1000000000");
  call.positions = kStart;
  call.is_refused(kRange, "key_positions[4] is 4");
}

TEST_CASE("attend refuses what it cannot mean") {
  Spoiled call = attention({.keys = 40, .heads = 4, .key_heads = 2, .head_dim = 8, .batch = 2});
  const auto numbers = [&](const Dims& shape) { return random_values(call.memory, DType::f32, shape); };
  const auto refuses = [&](const AttendOptions& options, StatusCode code, const std::string& words) {
    call.attention = options;
    call.is_refused(code, words);
  };
  refuses({.scale = NAN}, kInvalid, "scale is nan");
  refuses({.query_scale = QueryScale{.beta = 1, .period = 0}}, kInvalid, "query_scale.period is 0");
  refuses({.window = -1}, kInvalid, "window is -1");
  refuses({.soft_cap = -2}, kInvalid, "soft_cap is -2");
  refuses({.lengths = call.memory.holding(DType::i32, {2}, {3, 41})}, kRange,
          "lengths[1] is 41; it must be in [0, 40]");
  refuses({.lengths = call.memory.holding(DType::i32, {1}, {3})}, kInvalid, "lengths has 1 sequences");
  refuses({.mask = numbers({2, 40})}, kInvalid, "mask has 2 dimensions");
  refuses({.mask = numbers({39})}, kInvalid, "mask has 39 keys");
  refuses({.mask = numbers({1, 2, 40})}, kInvalid, "mask has 2 heads");
  refuses({.sinks = numbers({2})}, kInvalid, "sinks has 2 heads");
  refuses({.sinks = view(static_cast<const float*>(call.first.out.data), {4})}, kOverlap, "out overlaps sinks");
  const int64_t needed = attend_workspace_bytes(call.first.out, 40);
  refuses({.workspace = call.memory.scratch(needed - 1)}, kInvalid, "it must have at least " + std::to_string(needed));
  refuses({.workspace = view(const_cast<void*>(call.values.data), DType::i8, {needed})}, kOverlap,
          "workspace overlaps");
  CHECK(attend_workspace_bytes(call.first.out, -1) == -1);
  CHECK(attend_workspace_bytes(View(nullptr, DType::f32, {2, 1, 4, 8}), 40) == needed);

  call.attention = {};
  SECTION("values of other keys") {
    call.values = slice(call.values, 1, 0, 39), call.is_refused(kInvalid, "values has 39 tokens");
  }
  SECTION("values too wide") {
    call.values = numbers({2, 40, 2, 1025}), call.is_refused(StatusCode::unsupported, "the limit is 1024");
  }
  SECTION("heads that form no groups") {
    call.first.in = slice(call.first.in, 2, 0, 3), call.is_refused(kInvalid, "a multiple of");
  }
  SECTION("a bias of other heads") {
    call.rotary.reset();
    call.bias = Alibi::create({.heads = 2}).value();
    call.is_refused(kInvalid, "queries has 4 heads; it must have 2");
  }
}

}  // namespace posenc::test
