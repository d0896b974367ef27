// q8_0 and q4_0. tests/engines holds their bytes to ggml's own quantizer.

#include <cmath>

#include "quantized_support.h"

namespace posenc::test {

TEST_CASE("The reference knows the quantized layouts") {
  Values values(32);
  values[0] = -254, values[1] = 1, values[2] = -1, values[16] = 254, values[17] = 127;
  Memory memory;
  Bytes q8(34);
  q8[1] = 0x40, q8[2] = 0x81, q8[3] = 1, q8[4] = 0xFF, q8[18] = 127,
  q8[19] = 64;  // a scale of 2, and halves away from 0
  CHECK(bytes_in(memory.holding(DType::q8_0, {32}, values)) == q8);
  Bytes q4(18, 0x88);
  q4[0] = 0xF0, q4[1] = 0x4F, q4[2] = 0xF0, q4[3] = 0xC8;  // a scale of 31.75, from the first of the two extremes
  CHECK(bytes_in(memory.holding(DType::q4_0, {32}, values)) == q4);
  CHECK(read(view(q8.data(), DType::q8_0, {32}))[17] == 128);
  CHECK(read(view(q4.data(), DType::q4_0, {32}))[16] == 7 * 31.75);
}

TEST_CASE("store writes the reference's bytes, and reads them back exactly") {
  const DType type = GENERATE(from_range(kQuantizedTypes));
  Memory memory;
  const Values values = awkward_blocks();
  const Dims shape{1, 1, values.size()};  // with no norm, a row may be of any width
  const View wanted = memory.holding(type, shape, values);
  const MutableView floats = memory.allocate(DType::f32, shape);
  const MutableView got = memory.allocate(type, shape);
  on_every_isa([&] {
    reference::write(values, floats);
    succeeds(store(floats, got));
    REQUIRE(bytes_in(got) == bytes_in(wanted));
    succeeds(store(got, floats));
    REQUIRE(read(floats) == read(wanted));
  });
}

TEST_CASE("A quantized output is the f32 output, quantized once") {
  const DType type = GENERATE(from_range(kQuantizedTypes));
  Memory memory;
  const Dims shape{5, 9, 96};
  const View x = random_values(memory, DType::f16, shape);
  const MutableView floats = memory.allocate(DType::f32, shape);
  const MutableView got = memory.allocate(type, shape);
  const Rotary rope = make({.head_dim = 96, .rotary_dim = 24});
  const RotateOptions options{.scale = 0.5F, .norm = RmsNorm{random_values(memory, DType::f32, {96})}};
  on_every_isa([&] {
    succeeds(rotate(rope, kStart, x, floats, options));
    succeeds(rotate(rope, kStart, x, got, options));
    REQUIRE(bytes_in(got) == bytes_in(memory.holding(type, shape, read(floats))));
  });
}

TEST_CASE("Quantized rows that are only copied keep every bit") {
  const DType type = GENERATE(from_range(kQuantizedTypes));
  Memory memory;
  const View any_bytes =
      memory.holding(DType::i8, {size_of(type, 384)}, Dice(1).integers(size_of(type, 384), -128, 127));
  const View x = view(any_bytes.data, type, {2, 3, 64});
  on_every_isa([&] {
    const MutableView stored = memory.allocate(type, {2, 3, 64});
    const MutableView shifted = memory.allocate(type, {2, 3, 64});
    succeeds(store(x, stored));
    succeeds(shift(make({.head_dim = 64}), Positions::constant(0), x, shifted));
    CHECK(bytes_in(stored) == bytes_in(x));
    CHECK(bytes_in(shifted) == bytes_in(x));
  });
}

TEST_CASE("A NaN or an infinity spoils its own block, and no other") {
  const DType type = GENERATE(from_range(kQuantizedTypes));
  Values values(96, 1);
  values[40] = GENERATE(NAN, -NAN, INFINITY, -INFINITY);
  Memory memory;
  const MutableView got = memory.allocate(type, {1, 1, 96});
  on_every_isa([&] {
    succeeds(store(memory.holding(DType::f32, {1, 1, 96}, values), got));
    const Values back = read(got);
    for (size_t i = 0; i < back.size(); ++i) REQUIRE(std::isfinite(back[i]) == (i / 32 != 1));
  });
}

TEST_CASE("A view that does not fill its blocks is refused") {
  Spoiled call{{.rotary = make({.head_dim = 64})}};
  const MutableView room = call.memory.allocate(DType::q8_0, {4, 2, 1024});
  const auto refuses = [&](const Dims& shape, const Dims& strides, StatusCode code, const std::string& words) {
    call.first = {random_values(call.memory, DType::f32, shape),
                  view(const_cast<void*>(room.data), DType::q8_0, shape, strides)};
    call.is_refused(code, words);
  };
  refuses({2, 2, 48}, {128, 64, 1}, kInvalid, "out has 48 channels; they must fill q8_0's blocks of 32");
  refuses({2, 2, 16}, {128, 64, 1}, kInvalid, "out has 16 channels; they must fill");
  refuses({2, 2, 64}, {136, 68, 1}, kInvalid, "strides count values");
  refuses({2, 2, 64}, {128, 32, 1}, kOverlap, "a stride of 32 must be at least 64");
  refuses({1, 1, 608}, {608, 608, 1}, StatusCode::unsupported, "at most 576");
  refused(fill_table(make({.dim = 64}), kStart, view(const_cast<void*>(room.data), DType::q4_0, {2, 64})), kInvalid,
          "has type q4_0");
}

}  // namespace posenc::test
