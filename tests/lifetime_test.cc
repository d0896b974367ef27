// What is taken from a temporary outlives it. AddressSanitizer sees the fault that these guard against.

#include <cmath>

#include "support.h"

namespace posenc::test {

static_assert(!std::is_reference_v<decltype(std::declval<Rotary>().frequencies())> &&
              !std::is_reference_v<decltype(std::declval<Rotary>().spec())> &&
              !std::is_reference_v<decltype(std::declval<Sinusoid>().spec())> &&
              !std::is_reference_v<decltype(std::declval<Positions>().values())> &&
              !std::is_reference_v<decltype(std::declval<Result<Rotary>>().status())> &&
              !std::is_reference_v<decltype(std::declval<const Result<Rotary>>().value())>);

TEST_CASE("An encoding held by RotaryEncoding or RowEncoding outlives the temporary that it came from") {
  Memory memory;
  const View cos = memory.holding(DType::f32, {2, 1}, {1, std::cos(1)});
  const View sin = memory.holding(DType::f32, {2, 1}, {0, std::sin(1)});
  const RotaryEncoding rotaries[] = {Rotary::create({.head_dim = 2}).value(), CosSinTable{cos, sin}};
  const RowEncoding rows[] = {Sinusoid::create({.dim = 1}).value(), PositionTable{sin}};
  const Rotary reuses_freed_memory = make({.head_dim = 6, .scaling = {Schedule::linear, 7}});
  for (const RotaryEncoding& encoding : rotaries) {
    const MutableView x = memory.holding(DType::f32, {1, 1, 2}, {1, 0});
    succeeds(rotate(encoding, Positions::constant(1), x, x));
    near(x, {std::cos(1), std::sin(1)}, 0x1p-22);
  }
  for (const RowEncoding& encoding : rows) {
    const MutableView x = memory.holding(DType::f32, {1, 1}, {0});
    succeeds(encode(encoding, Positions::constant(1), x, x));
    near(x, {std::sin(1)}, 0x1p-22);
  }
}

TEST_CASE("A loop may run over a temporary's frequencies") {
  Values seen;
  for (const double frequency : make({.head_dim = 4, .base = 16}).frequencies()) seen.push_back(frequency);
  CHECK(seen == Values{1, 0.25});
}

}  // namespace posenc::test
