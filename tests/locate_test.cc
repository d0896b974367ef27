#include <cmath>
#include <numbers>
#include <numeric>

#include "support.h"

namespace posenc::test {

TEST_CASE("locate finds 99.9% of positions under noise of 0.25, the first and the last included") {
  constexpr int64_t kRows = 3000;
  const Sinusoid sinusoid = make({.dim = 512});
  Dice dice(3);
  Values truth = dice.integers(kRows, 0, 32767);
  for (size_t i = 0; i < 200; ++i) truth[i] = i % 2 == 0 ? 0 : 32767;
  Memory memory;
  const MutableView rows = memory.allocate(DType::f32, {kRows, 512});
  const MutableView found = memory.allocate(DType::i32, {kRows});
  succeeds(fill_table(sinusoid, Positions::of(memory.holding(DType::i32, {kRows}, truth)), rows));
  Values noisy = read(rows);
  for (double& value : noisy) value += 0.25 * dice.gaussian();
  reference::write(noisy, rows);
  on_every_isa([&] {
    succeeds(locate(sinusoid, rows, found, {.limit = 32768}));
    const Values got = read(found);
    CHECK(std::inner_product(got.begin(), got.end(), truth.begin(), 0, std::plus(), std::not_equal_to()) <=
          kRows / 1000);
    CHECK(std::equal(truth.begin(), truth.begin() + 200, got.begin()));
  });
}

TEST_CASE("Clean rows are found over the whole slowest wavelength") {
  const auto [name, dim] = GENERATE(table<const char*, int64_t>({{"transformer", 2},
                                                                 {"transformer", 4},
                                                                 {"transformer", 9},
                                                                 {"marian", 33},
                                                                 {"whisper", 384},
                                                                 {"musicgen", 17},
                                                                 {"fairseq", 512},
                                                                 {"ctranslate2", 64},
                                                                 {"phasor", 3000}}));
  CAPTURE(name, dim);
  const SinusoidSpec spec = sinusoid_preset(name, dim).value();
  const int64_t slowest = dim / 2 - 1 + spec.first_index;
  const double steps = spec.denominator != 0 ? spec.denominator : static_cast<double>(dim) / 2;
  const auto limit =
      static_cast<int64_t>(2 * std::numbers::pi * std::pow(spec.base, static_cast<double>(slowest) / steps));
  Values truth = Dice(4).integers(300, 0, limit - 1);
  for (int64_t i = 0; i < 6; ++i) truth[i] = static_cast<double>(i % 2 == 0 ? i / 2 : limit - 1 - i / 2);
  Memory memory;
  const MutableView rows = memory.allocate(DType::f16, {300, dim});
  const MutableView found = memory.allocate(DType::i64, {300});
  succeeds(fill_table(make(spec), Positions::of(memory.holding(DType::i32, {300}, truth)), rows));
  succeeds(locate(make(spec), rows, found));
  CHECK(read(found) == truth);
  refused(locate(make(spec), rows, found, {.limit = limit + 1}), StatusCode::out_of_range, "slowest wavelength");
}

TEST_CASE("A row with a NaN is at -1") {
  Memory memory;
  const MutableView found = memory.allocate(DType::i32, {2});
  const MutableView confidence = memory.allocate(DType::f32, {2});
  succeeds(locate(make({.dim = 3}), memory.holding(DType::f32, {2, 3}, {0, 1, NAN, 0, 5, 0}), found,
                  {.confidence = confidence}));
  CHECK(read(found) == Values{-1, 0});
  near(confidence, {0, 1}, 1e-6);
}

TEST_CASE("A row of zeros is at the zero_position, or at -1 if there is none") {
  Memory memory;
  const MutableView zeros = memory.holding(DType::f32, {1, 64}, Values(64));
  const MutableView found = memory.allocate(DType::i32, {1});
  const auto position_under = [&](const SinusoidSpec& spec) {
    succeeds(locate(make(spec), zeros, found, {.limit = 100}));
    return read(found)[0];
  };
  CHECK(position_under({.dim = 64}) == -1);
  CHECK(position_under({.dim = 64, .zero_position = 7}) == 7);
  CHECK(position_under({.dim = 64, .zero_position = 100}) == -1);
}

TEST_CASE("A row's size does not matter, though its squares do not fit f32") {
  const Sinusoid sinusoid = make({.dim = 64, .zero_position = 1});
  Memory memory;
  const MutableView row = memory.allocate(DType::f32, {1, 64});
  Values values = reference::fill_table(sinusoid, Positions::constant(777), row).values;
  const double size = GENERATE(1e20, 1e-30);
  for (double& value : values) value *= size;
  reference::write(values, row);
  const MutableView found = memory.allocate(DType::i32, {1});
  const MutableView confidence = memory.allocate(DType::f32, {1});
  succeeds(locate(sinusoid, row, found, {.confidence = confidence}));
  CHECK(read(found) == Values{777});
  near(confidence, {1}, 1e-5);
}

TEST_CASE("reorder sorts stably, and reports duplicates and gaps") {
  Memory memory;
  const MutableView positions = memory.holding(DType::i32, {7}, {9, 3, -1, 4, 3, 9, 3});
  const MutableView in = memory.holding(DType::i8, {7, 2}, {0, 10, 1, 11, 2, 12, 3, 13, 4, 14, 5, 15, 6, 16});
  const MutableView out = GENERATE(true, false) ? in : memory.allocate(DType::i8, {7, 2});
  const MutableView workspace = memory.allocate(DType::i64, {7});
  refused(reorder(positions, in, out, slice(workspace, 0, 0, 6)), StatusCode::invalid_argument,
          "workspace has 6 values");
  ReorderReport report;
  succeeds(reorder(positions, in, out, workspace, &report));
  CHECK(read(out) == Values{1, 11, 4, 14, 6, 16, 3, 13, 0, 10, 5, 15, 2, 12});
  CHECK(read(workspace) == Values{1, 4, 6, 3, 0, 5, 2});
  CHECK(report.duplicates == 3);
  CHECK(report.gaps == 4);
  CHECK(report.unplaced == 1);
}

TEST_CASE("reorder sorts by position, then by index") {
  const int64_t count = GENERATE(0, 1, 33, 1000);
  const Values positions = Dice(6).integers(count, 0, count / 2);
  Values order(count);
  std::iota(order.begin(), order.end(), 0);
  Memory memory;
  const MutableView rows = memory.holding(DType::f64, {count, 1}, order);
  std::sort(order.begin(), order.end(), [&](double a, double b) {
    return std::pair(positions[static_cast<size_t>(a)], a) < std::pair(positions[static_cast<size_t>(b)], b);
  });
  succeeds(reorder(memory.holding(DType::i64, {count}, positions), rows, rows, memory.allocate(DType::i64, {count})));
  CHECK(read(rows) == order);
}

}  // namespace posenc::test
