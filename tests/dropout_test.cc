#include <cmath>

#include "support.h"

namespace posenc::test {
namespace {

constexpr int64_t kSide = 64;
constexpr int64_t kCount = kSide * kSide * kSide;

// Ones, after dropout.
Values mask(const Dropout& dropout, const Dims& shape = {kSide, kSide, kSide}) {
  Memory memory;
  const MutableView x = memory.holding(DType::f32, shape, Values(kCount, 1));
  succeeds(encode(std::nullopt, kStart, x, x, {.dropout = dropout}));
  return read(x);
}

// The correlation of a[i] with b[i + lag], in standard deviations of an independent pair's.
double dependence(const Values& a, const Values& b, size_t lag, double p) {
  double sum = 0;
  for (size_t i = 0; i + lag < a.size(); ++i) sum += ((a[i] == 0 ? 1 : 0) - p) * ((b[i + lag] == 0 ? 1 : 0) - p);
  return std::abs(sum) / (p * (1 - p)) / std::sqrt(static_cast<double>(a.size() - lag));
}

}  // namespace

TEST_CASE("Dropout has its rate, and scales what it keeps") {
  const float p = GENERATE(0.01F, 0.1F, 0.5F, 0.9F);
  const Values values = mask({p, 7});
  const auto dropped = std::count(values.begin(), values.end(), 0);
  CHECK(std::abs(static_cast<double>(dropped) - p * kCount) < 4.5 * std::sqrt(kCount * p * (1 - p)));
  CHECK(std::count(values.begin(), values.end(), static_cast<float>(1 / (1 - double{p}))) == kCount - dropped);
}

TEST_CASE("The mask is independent along each axis and across seeds") {
  const float p = GENERATE(0.1F, 0.5F);
  const Values first = mask({p, 0});
  for (const size_t step : {int64_t{1}, kSide, kSide * kSide}) {
    for (const size_t lag : {1, 2, 3, 8, 16, 32}) {
      CAPTURE(step, lag);
      CHECK(dependence(first, first, step * lag, p) < 4.5);
    }
  }
  for (const uint64_t seed : {uint64_t{1}, uint64_t{2}, uint64_t{1} << 32, uint64_t{1} << 63}) {
    const Values other = mask({p, seed});
    for (const size_t lag : {int64_t{0}, int64_t{1}, kSide, kSide * kSide}) {
      CHECK(std::max(dependence(first, other, lag, p), dependence(other, first, lag, p)) < 4.5);
    }
  }
}

TEST_CASE("Offsets place a chunk within the whole, on every ISA") {
  Memory memory;
  const MutableView whole = memory.holding(DType::f32, {kSide, kSide, kSide}, mask({0.3F, 9}));
  on_every_isa([&] {
    CHECK(mask({0.3F, 9, 5, 11, 21}, {2, 3, 19}) == read(slice(slice(slice(whole, 0, 5, 2), 1, 11, 3), 2, 21, 19)));
  });
}

TEST_CASE("Dropout of 0 changes no bit, and of 1 leaves zeros") {
  Memory memory;
  const Sinusoid sinusoid = make({.dim = 512});
  const MutableView x = random_values(memory, DType::f32, {2, 20, 512});
  const MutableView out = memory.allocate(DType::f32, {2, 20, 512});
  succeeds(encode(sinusoid, kStart, x, out));
  const Values plain = read(out);
  succeeds(encode(sinusoid, kStart, x, out, {.dropout = {.p = 0, .seed = 7}}));
  CHECK(read(out) == plain);
  succeeds(encode(sinusoid, kStart, x, out, {.dropout = {.p = 1}}));
  CHECK(read(out) == Values(plain.size()));
}

}  // namespace posenc::test
