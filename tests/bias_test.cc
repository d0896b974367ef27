// ALiBi and T5's buckets. tests/parity holds them to the models' own code.

#include <cmath>

#include "support.h"

namespace posenc::test {
namespace {

// As [head][key], for a query at position 0.
Values biases(const RelativeBias& bias, int64_t heads, const Positions& key_positions, int64_t keys) {
  Memory memory;
  const MutableView scores = memory.holding(DType::f32, {1, heads, keys}, Values(static_cast<size_t>(heads * keys)));
  succeeds(add_bias(bias, kStart, key_positions, scores, scores));
  return read(scores);
}

}  // namespace

TEST_CASE("ALiBi's slopes are the paper's, on either side of the query") {
  on_every_isa([] {
    CHECK(biases(Alibi::create({.heads = 6}).value(), 6, Positions::constant(-1), 1) ==
          Values{-0x1p-2, -0x1p-4, -0x1p-6, -0x1p-8, -0x1p-1, -0x1p-3});
    CHECK(biases(Alibi::create({.heads = 1, .max_bias = 1}).value(), 1, Positions::starting_at(-2), 5) ==
          Values{-1, -0.5, 0, -0.5, -1});
  });
}

TEST_CASE("T5's buckets are exact near the query, then geometric, then one") {
  Values numbers(32);
  for (size_t i = 0; i < numbers.size(); ++i) numbers[i] = static_cast<double>(i);
  Memory memory;
  const MutableView table = memory.holding(DType::f16, {32, 1}, numbers);
  const T5Bias decoder = T5Bias::create({.table = table}).value();
  const T5Bias encoder = T5Bias::create({.table = table, .bidirectional = true}).value();
  fill(table, NAN);  // they have copies
  const Positions at =
      Positions::of(memory.holding(DType::i32, {9}, {-kMaxBiasPosition, -128, -65, -17, -15, -7, 0, 7, 500}));
  on_every_isa([&] {
    CHECK(biases(decoder, 1, at, 9) == Values{31, 31, 26, 16, 15, 7, 0, 0, 0});
    CHECK(biases(encoder, 1, at, 9) == Values{15, 15, 14, 10, 9, 7, 0, 23, 31});
  });
}

TEST_CASE("add_bias takes rows longer than its tile, in either order of heads and queries") {
  Call call{.verb = Verb::add_bias, .query_positions = Positions::starting_at(2000)};
  call.bias = T5Bias::create({.table = random_values(call.memory, DType::f32, {32, 2}), .bidirectional = true}).value();
  const MutableView scores = random_values(call.memory, DType::f32, {2, 2, 2100});
  call.first = {scores, GENERATE(false, true) ? heads_first(call.memory.allocate(DType::f16, {2, 2, 2100})) : scores};
  agrees_with_reference(call);
  call.positions = Positions::of(call.memory.holding(DType::i32, {2100}, Dice(1).integers(2100, 1800, 2200)));
  agrees_with_reference(call);
}

TEST_CASE("A bias that makes no sense is refused") {
  Spoiled call{{.verb = Verb::add_bias, .bias = Alibi::create({.heads = 2}).value()}};
  const MutableView table = random_values(call.memory, DType::f32, {32, 2});
  refused(Alibi::create({}).status(), kInvalid, "the number of heads is 0");
  refused(Alibi::create({.heads = 2, .max_bias = 0}).status(), kInvalid, "max_bias is 0");
  refused(Alibi::create({.heads = 2, .scale = 0}).status(), kInvalid, "scale is 0");
  refused(T5Bias::create({}).status(), kInvalid, "table has 0 dimensions");
  refused(T5Bias::create({.table = table, .max_distance = 16}).status(), kInvalid, "max_distance is 16");
  refused(T5Bias::create({.table = slice(table, 0, 0, 3), .bidirectional = true}).status(), kInvalid, "buckets is 3");

  const MutableView scores = random_values(call.memory, DType::f32, {3, 2, 3});
  call.first = {scores, scores};
  call.positions = Positions::starting_at(kMaxBiasPosition);
  call.is_refused(kRange, "key_positions[1] is 1073741824");
  call.positions = Positions::starting_at(0.5);
  call.is_refused(kInvalid, "it must be an integer");
  call.positions = kStart;
  call.first = {heads_first(scores), heads_first(scores)};
  call.is_refused(kInvalid, "in has 3 heads; it must have 2");
}

}  // namespace posenc::test
