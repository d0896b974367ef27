// Which positions an encoding takes: real ones, those within a schedule's length, and a grid's.

#include <atomic>
#include <cmath>

#include "support.h"

namespace posenc::test {
namespace {

constexpr Verb kVerbsWithPositions[] = {Verb::rotary_table, Verb::rotate, Verb::rotate_qk, Verb::scores};

// Two tokens of one head of 8 channels.
Call rotary_call(Verb verb, const RotarySpec& spec) {
  Call call{.verb = verb, .rotary = make(spec)};
  const auto values = [&](const Dims& shape) { return random_values(call.memory, DType::f32, shape); };
  call.first = {values({2, 1, 8}), values({2, 1, 8})};
  if (verb == Verb::rotate_qk || verb == Verb::scores) call.second.in = values({2, 1, 8});
  if (verb == Verb::rotate_qk) call.second.out = values({2, 1, 8});
  if (verb == Verb::scores) call.first.out = values({2, 1, 2});
  if (verb == Verb::rotary_table) call.first.out = values({2, 4}), call.second.out = values({2, 4});
  return call;
}

Scaling longrope(int64_t length, double long_factor = 8) {
  return {.schedule = Schedule::longrope,
          .original_length = 2048,
          .length = length,
          .short_factors = Values(4, 2),
          .long_factors = Values(4, long_factor)};
}

}  // namespace

TEST_CASE("A real first position keeps its fraction") {
  Memory memory;
  const Sinusoid sinusoid = make({.dim = 2});
  const MutableView rows = memory.allocate(DType::f32, {2, 2});
  const auto rows_at = [](double p, double q) { return Values{std::sin(p), std::cos(p), std::sin(q), std::cos(q)}; };
  succeeds(fill_table(sinusoid, Positions::constant(999.5F), rows));
  near(rows, rows_at(999.5, 999.5), 0x1p-23);
  succeeds(fill_table(sinusoid, Positions::starting_at(-0.25), rows));
  near(rows, rows_at(-0.25, 0.75), 0x1p-23);
  succeeds(shift(sinusoid, Positions::constant(0.5), rows, rows));
  near(rows, rows_at(0.25, 1.25), 0x1p-21);

  for (const double bad : {double{NAN}, double{INFINITY}, -1e300, 3e9})
    refused(fill_table(sinusoid, Positions::constant(bad), rows), StatusCode::out_of_range, "positions[0] is");
}

TEST_CASE("A table's row is picked by a whole number of any type, and by no other") {
  Memory memory;
  const PositionTable table{memory.holding(DType::f32, {4, 1}, {10, 11, 12, 13})};
  const MutableView x = memory.holding(DType::f32, {1, 1}, {0});
  refused(encode(table, Positions::constant(2.5), x, x), StatusCode::invalid_argument, "positions is 2.5");
  refused(embed(make({.dim = 1}), Positions::starting_at(0.5), table.rows, memory.holding(DType::i32, {1}, {0}), x,
                {.padding_id = 1}),
          StatusCode::invalid_argument, "starting_at(past)");
  succeeds(encode(table, Positions::constant(2.0F), x, x));
  CHECK(read(x) == Values{12});
}

TEST_CASE("The zero row is at its position, whatever the positions' type") {
  Memory memory;
  const MutableView row = memory.allocate(DType::f32, {1, 4});
  succeeds(fill_table(make(sinusoid_preset("fairseq", 4).value()), Positions::of(memory.holding(DType::f32, {1}, {1})),
                      row));
  CHECK(read(row) == Values(4));
}

TEST_CASE("An encoding is refused past the length that its frequencies are for") {
  const auto [scaling, length] = GENERATE(table<Scaling, double>({{{Schedule::dynamic_ntk, 4, 2048, 4096}, 4096},
                                                                  {{Schedule::dynamic_ntk, 4, 2048, 10}, 2048},
                                                                  {longrope(10), 2048},
                                                                  {longrope(2048), 2048}}));
  Call call = rotary_call(GENERATE(from_range(kVerbsWithPositions)), {.head_dim = 8, .scaling = scaling});
  const auto array = [&](DType type, double last) { return Positions::of(call.memory.holding(type, {2}, {0, last})); };
  for (const Positions& within : {Positions::starting_at(length - 2), Positions::starting_at(length - 2.5),
                                  array(DType::i64, length - 1), array(DType::f32, length - 1)}) {
    call.positions = within;
    agrees_with_reference(call);
  }
  for (const Positions& past :
       {Positions::starting_at(length - 1), Positions::starting_at(length - 1.5), Positions::constant(8191),
        array(DType::i32, length), array(DType::f64, length - 0.5)}) {
    call.positions = past;
    refused(call.run(), StatusCode::out_of_range, "create the Rotary with the new scaling.length");
  }
  Call shifting = rotary_call(Verb::shift_rotary, call.rotary->spec());
  shifting.positions = Positions::constant(100000);
  agrees_with_reference(shifting);
}

TEST_CASE("An encoding whose frequencies no longer change works at any position") {
  const RotarySpec spec = GENERATE(
      RotarySpec{.head_dim = 8, .scaling = longrope(2049)}, RotarySpec{.head_dim = 8, .scaling = longrope(10, 2)},
      RotarySpec{.head_dim = 8, .rotary_dim = 2, .scaling = {Schedule::dynamic_ntk, 4, 2048, 10}});
  Call call = rotary_call(Verb::rotate, spec);
  call.positions = Positions::starting_at(100000);
  agrees_with_reference(call);
}

TEST_CASE("A grid needs a position on each axis") {
  Memory memory;
  static constexpr int32_t kCounts[] = {0, 1};
  const Positions one_axis = GENERATE(kStart, Positions::constant(0), Positions::of(view(kCounts, {2})),
                                      Positions::axes(view(kCounts, {1, 1, 2})));
  const auto needs_axes = [](const Status& status) {
    refused(status, StatusCode::invalid_argument, "pass Positions::axes");
  };
  const Sinusoid mae = make(sinusoid_preset("mae", 8).value());
  const MutableView rows = random_values(memory, DType::f32, {2, 8});
  const View weights = random_values(memory, DType::f32, {2, 8});
  const View ids = memory.holding(DType::i32, {2}, {0, 1});
  needs_axes(fill_table(mae, one_axis, rows));
  needs_axes(encode(mae, one_axis, rows, rows));
  needs_axes(shift(mae, one_axis, rows, rows));
  needs_axes(embed(mae, one_axis, weights, ids, rows));
  needs_axes(embed(mae, kStart, weights, ids, rows, {.padding_id = 1}));
  for (const RotarySpec& vision :
       {RotarySpec{.head_dim = 8, .axes = {AxisLayout::axial, {2, 2}}},
        RotarySpec{.head_dim = 8, .axes = {AxisLayout::pixtral, {2, 2}}},
        RotarySpec{.head_dim = 8, .frequencies = {1, 2, 1, 2}, .axes = {AxisLayout::listed, {}, {0, 0, 1, 1}}}}) {
    for (const Verb verb : {Verb::rotary_table, Verb::rotate, Verb::rotate_qk, Verb::scores, Verb::shift_rotary}) {
      Call call = rotary_call(verb, vision);
      call.positions = one_axis;
      needs_axes(call.run());
    }
  }
}

TEST_CASE("A real number alone has the bits that it has in an array, in any type that acts as one") {
  Memory memory;
  const Sinusoid sinusoid = make({.dim = 64});
  const auto row_at = [&](const Positions& at) {
    const MutableView row = memory.allocate(DType::f32, {1, 64});
    succeeds(fill_table(sinusoid, at, row));
    return read(row);
  };
  const float position = GENERATE(1999.0F, 999.5F);
  const std::atomic<double> wrapped = position;
  const Values in_array = row_at(Positions::of(view(&position, {1})));
  CHECK(row_at(Positions::constant(position)) == in_array);
  CHECK(row_at(Positions::starting_at(wrapped)) == in_array);
  CHECK_FALSE(Positions::constant(std::atomic<int>(5)).first_is_real());
}

}  // namespace posenc::test
