// Promise 1: exact at any position.

#include <cmath>

#include "support.h"

namespace posenc::test {

TEST_CASE("Drawn calls stay within their bounds") { for_drawn_calls(0, 150, agrees_with_reference); }

TEST_CASE("Position 0 gives exactly (1, 0)") {
  Memory memory;
  const MutableView cos = memory.allocate(DType::f32, {1, 37});
  const MutableView sin = memory.allocate(DType::f32, {1, 37});
  on_every_isa([&] {
    for (const Positions& zero : {kStart, Positions::of(memory.holding(DType::f64, {1}, {0}))}) {
      succeeds(fill_table(make({.head_dim = 74}), zero, cos, sin));
      CHECK(read(cos) == Values(37, 1));
      CHECK(read(sin) == Values(37, 0));
    }
  });
}

TEST_CASE("Pair 0 is libm's cos and sin of the position, out to the last one") {
  const Values positions = {1, 257, 20001, 131072, 1048575, 1e7, kMaxPosition, -kMaxPosition};
  Values expected;
  for (const double p : positions) expected.insert(expected.end(), {std::sin(p), std::cos(p)});
  Memory memory;
  const Positions at = Positions::of(memory.holding(DType::i64, {positions.size()}, positions));
  for (const DType type : kValueTypes) {
    const MutableView table = memory.allocate(type, {positions.size(), 64});
    on_every_isa([&] {
      succeeds(fill_table(make({.dim = 64}), at, table));
      near(slice(table, 1, 0, 2), expected, 0x1p-23);
    });
  }
}

TEST_CASE("Every width works at every misalignment, up against a guard page") {
  const DType type = GENERATE(from_range(kValueTypes));
  const Pairing pairing = GENERATE(Pairing::half, Pairing::adjacent, Pairing::deinterleave);
  for (int64_t width = 2; width <= 72; width += 2) {
    for (const int64_t skipped : {0, 1, 3}) {
      CAPTURE(type, pairing, width, skipped);
      Call call;
      const auto row = [&](const Dims& shape) {
        return slice(random_values(call.memory, type, shape), shape.rank - 1, 0,
                     shape.values[shape.rank - 1] - skipped);
      };
      call.first = {row({2, 2, width + skipped}), row({2, 2, width + skipped})};
      call.cos_sin = {row({2, width / 2 + skipped}), row({2, width / 2 + skipped}), pairing};
      agrees_with_reference(call);
      call.rotary = make({.head_dim = width, .pairing = pairing});
      call.positions = Positions::starting_at(131072);
      agrees_with_reference(call);
    }
  }
}

TEST_CASE("The widest rows work") {
  Call call{.verb = GENERATE(Verb::rotate, Verb::encode)};
  call.sinusoid = make({.dim = kMaxChannels});
  call.rotary = make({.head_dim = kMaxChannels});
  call.positions = Positions::constant(kMaxPosition);
  const MutableView x = random_values(call.memory, DType::f32, {1, 1, kMaxChannels});
  call.first = {x, x, 1, RmsNorm()};
  agrees_with_reference(call);
}

TEST_CASE("Every 16-bit value loads exactly, and every store rounds to nearest even") {
  const DType type = GENERATE(DType::f16, DType::bf16);
  std::vector<uint16_t> bits(65536);
  for (size_t i = 0; i < bits.size(); ++i) bits[i] = static_cast<uint16_t>(i);
  const Values values = read(view(bits.data(), type, {65536}));

  // Each value, then the tie above it and that tie's two f32 neighbours.
  Values wide;
  for (size_t i = 0; i < values.size(); ++i) {
    const double next = values[(i + 1) % values.size()];
    const auto tie =
        static_cast<float>(values[i] + (std::isinf(next) ? values[i] - values[i - 1] : next - values[i]) / 2);
    wide.insert(wide.end(), {values[i], tie, std::nextafter(tie, -INFINITY), std::nextafter(tie, INFINITY)});
  }
  Memory memory;
  const Values rounded = read(memory.holding(type, {wide.size()}, wide));
  const MutableView floats = memory.holding(DType::f32, {4096, 64}, wide);
  const MutableView loaded = memory.allocate(DType::f32, {1024, 64});
  const MutableView stored = memory.allocate(type, {4096, 64});
  const auto differences = [](const Values& got, const Values& wanted, double flushed_below) {
    int64_t count = 0;
    for (size_t i = 0; i < got.size(); ++i) {
      const bool flushed = got[i] == 0 && std::abs(wanted[i]) <= flushed_below;
      count += got[i] == wanted[i] || flushed || (std::isnan(got[i]) && std::isnan(wanted[i])) ? 0 : 1;
    }
    return count;
  };
  on_every_isa([&] {
    succeeds(encode(std::nullopt, kStart, view(bits.data(), type, {1024, 64}), loaded));
    CHECK(differences(read(loaded), values, 0) == 0);
    succeeds(encode(std::nullopt, kStart, floats, stored));
    CHECK(differences(read(stored), rounded, 0x1p-126) == 0);
  });
}

TEST_CASE("The reference knows the 16-bit formats") {
  const uint16_t bits[] = {0x3C00, 0xC000, 0x0001, 0x7BFF, 0x7C00};
  CHECK(read(view(bits, DType::f16, {5})) == Values{1, -2, 0x1p-24, 65504, INFINITY});
  CHECK(read(view(bits, DType::bf16, {3})) == Values{0x1p-7, -2, 0x1p-133});
  Memory memory;
  CHECK(read(memory.holding(DType::f16, {4}, {2049, 2051, 65519, 65520})) == Values{2048, 2052, 65504, INFINITY});
  CHECK(read(memory.holding(DType::bf16, {2}, {257, 259})) == Values{256, 260});
}

TEST_CASE("compare() misses nothing") {
  const float got[] = {1, NAN, INFINITY};
  CHECK(reference::compare({{1, NAN, INFINITY}, {0, 0, 0}}, view(got, {3})).ok());
  CHECK_FALSE(reference::compare({{1.001}, {0.0009}}, view(got, {1})).ok());
  CHECK_FALSE(reference::compare({{NAN}, {1}}, view(got, {1})).ok());
  CHECK_FALSE(reference::compare({{1, 1}, {9, 9}}, view(got, {2})).ok());
  CHECK_FALSE(reference::compare({{1}, {9}}, view(got, {2})).ok());
}

TEST_CASE("NaN and infinity reach only the outputs that depend on them") {
  for_drawn_calls(1000, 20, [](const Call& call) {
    const bool in_keys = call.verb == Verb::scores || call.verb == Verb::attend;
    const View& in = in_keys ? call.second.in : call.first.in;
    if (!in.given() || in.type == DType::i8) return;
    Values values = read(in);
    values[values.size() / 2] = values.size() % 2 == 0 ? NAN : INFINITY;
    reference::write(values, as_mutable(in));
    agrees_with_reference(call);
  });
}

TEST_CASE("Each usual head size is right, whole or as a quarter of the head, with a norm and without") {
  const DType in = GENERATE(from_range(kValueTypes));
  const DType out = GENERATE(from_range(kValueTypes));
  for (const Pairing pairing : {Pairing::half, Pairing::adjacent, Pairing::deinterleave}) {
    for (const int64_t span : {16, 32, 64, 96, 128, 256}) {
      for (const auto& [width, normed] : {std::pair(span, false), std::pair(4 * span, false), std::pair(span, true)}) {
        CAPTURE(in, out, pairing, span, width, normed);
        Call call{.rotary = make({.head_dim = width, .rotary_dim = span, .pairing = pairing}),
                  .positions = Positions::starting_at(999)};
        call.first = {random_values(call.memory, in, {2, 2, width}), call.memory.allocate(out, {2, 2, width})};
        if (normed) call.first.norm = RmsNorm{random_values(call.memory, in, {width}, 2)};
        agrees_with_reference(call);
      }
    }
  }
}

TEST_CASE("A NaN stays one in bf16, whatever its payload") {
  const uint32_t payload = GENERATE(0x7FFFFFFFU, 0xFFFFFFFFU, 0x7F800001U, 0x7FFF8000U);
  const std::vector<uint32_t> nans(64, payload);
  const View table = view(nans.data(), DType::f32, {1, 32});
  Memory memory;
  const MutableView x = random_values(memory, DType::bf16, {1, 1, 64});
  const MutableView out = memory.allocate(DType::bf16, {1, 1, 64});
  on_every_isa([&] {
    succeeds(store(view(nans.data(), DType::f32, {1, 1, 64}), out));
    near(out, Values(64, NAN), 0);
    succeeds(rotate(CosSinTable{table, table}, kStart, x, out));
    near(out, Values(64, NAN), 0);
  });
}

}  // namespace posenc::test
