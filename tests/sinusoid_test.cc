// Tables, encode(), embed() and shift(), against values from mathematics.

#include <cmath>
#include <complex>

#include "support.h"

namespace posenc::test {
namespace {

MutableView table_of(Memory& memory, const SinusoidSpec& spec, const Positions& positions, int64_t tokens = 1) {
  const MutableView table = memory.allocate(DType::f32, {tokens, spec.dim});
  succeeds(fill_table(make(spec), positions, table));
  return table;
}

SinusoidSpec preset(const char* name, int64_t dim) { return sinusoid_preset(name, dim).value(); }

}  // namespace

TEST_CASE("Each preset lays out its row as its model does") {
  using std::cos, std::sin;
  const double fifth = std::pow(1e4, -0.4);
  const auto [name, expected] = GENERATE_COPY(table<const char*, Values>({
      {"transformer", {sin(3), cos(3), sin(0.03), cos(0.03)}},
      {"transformer", {sin(3)}},
      {"marian", {sin(3), sin(3 * fifth), sin(3 * fifth * fifth), cos(3), cos(3 * fifth)}},
      {"whisper", {sin(3), sin(3e-4), cos(3), cos(3e-4)}},
      {"whisper", {sin(3), cos(3)}},
      {"fairseq", {sin(3), sin(3e-4), cos(3), cos(3e-4), 0}},
      {"m2m100", {0}},
      {"ctranslate2", {sin(4), sin(4e-4), cos(4), cos(4e-4)}},
      {"musicgen", {cos(3), cos(3e-4), sin(3), sin(3e-4), 0}},
      {"diffusers-timestep", {sin(3), sin(3e-4), cos(3), cos(3e-4), 0}},
      {"ggml-timestep", {cos(3), cos(0.03), sin(3), sin(0.03), 0}},
      {"phasor", {cos(0.3), sin(0.3), cos(0.03), sin(0.03)}},
  }));
  CAPTURE(name);
  Memory memory;
  near(table_of(memory, preset(name, std::ssize(expected)), Positions::constant(3)), expected, 0x1p-23);
}

TEST_CASE("Each grid gives its axes their channels") {
  using std::cos, std::sin;
  Memory memory;
  const Positions plane = Positions::axes(memory.holding(DType::i32, {2, 1, 1}, {2, 5}));
  const Positions volume = Positions::axes(memory.holding(DType::f32, {3, 1, 1}, {7.5, 2, 5}));
  near(table_of(memory, preset("mae", 4), plane), {sin(5), cos(5), sin(2), cos(2)}, 0x1p-23);
  near(table_of(memory, preset("detr", 4), plane), {sin(2), cos(2), sin(5), cos(5)}, 0x1p-23);
  near(table_of(memory, preset("grid-2d", 5), plane), {sin(2), cos(2), sin(0.02), cos(0.02), sin(5)}, 0x1p-23);
  near(table_of(memory, preset("grid-3d", 4), volume), {sin(7.5), cos(7.5), sin(2), cos(2)}, 0x1p-23);
  const Values video = read(table_of(memory, preset("diffusers-3d", 16), volume));
  near(memory.holding(DType::f32, {4}, {video[1], video[4], video[7], video[10]}), {sin(0.075), sin(5), cos(5), sin(2)},
       0x1p-23);
}

TEST_CASE("An odd row ends in a sine, and fairseq's padding row is zero") {
  Memory memory;
  near(slice(table_of(memory, {.dim = 7}, Positions::constant(1000)), 1, 6, 1), {0.364187}, 1e-6);
  CHECK(read(table_of(memory, preset("fairseq", 6), Positions::constant(1))) == Values(6));
}

TEST_CASE("embed takes its scale as a number, ids of either width, and an offset that is never clamped") {
  Memory memory;
  const MutableView weights = memory.holding(DType::f32, {2, 1152}, Values(2304, 1));
  const MutableView out = memory.allocate(DType::f32, {1, 1152});
  const float scale = GENERATE(34.0F, 33.941125F);
  const MutableView id = memory.holding(GENERATE(DType::i32, DType::i64), {1}, {1});
  succeeds(embed(make({.dim = 1152, .offset = 2}), Positions::starting_at(15), weights, id, out, {.scale = scale}));
  near(slice(out, 1, 0, 2), {scale + std::sin(17), scale + std::cos(17)}, 4e-6);
}

TEST_CASE("Padding stands still while the other tokens count on") {
  Memory memory;
  const PositionTable rows{memory.holding(DType::f32, {8, 1}, {0, 1, 2, 3, 4, 5, 6, 7})};
  const MutableView out = memory.allocate(DType::f32, {2, 4, 1});
  succeeds(embed(rows, Positions::starting_at(2), memory.holding(DType::f32, {3, 1}, Values(3)),
                 memory.holding(DType::i32, {2, 4}, {1, 1, 0, 2, 2, 0, 1, 2}), out, {.padding_id = 1}));
  CHECK(read(out) == Values{1, 1, 4, 5, 4, 5, 1, 6});
}

TEST_CASE("A borrowed table gives the bits of computed phases") {
  Memory memory;
  const MutableView x = random_values(memory, DType::f32, {2, 20, 70});
  const MutableView computed = memory.allocate(DType::f32, {2, 20, 70});
  const MutableView borrowed = memory.allocate(DType::f32, {2, 20, 70});
  on_every_isa([&] {
    succeeds(encode(make({.dim = 70}), kStart, x, computed));
    succeeds(encode(PositionTable{table_of(memory, {.dim = 70}, kStart, 20)}, kStart, x, borrowed));
    CHECK(read(computed) == read(borrowed));
  });
}

TEST_CASE("Complex embeddings fill std::complex buffers, and shift moves them") {
  const Sinusoid sinusoid = make({.dim = 4});
  const float amplitudes[] = {2, 3};
  std::complex<float> z[2];
  const auto at = [](double p) {
    return Values{2 * std::cos(p), 2 * std::sin(p), 3 * std::cos(p / 100), 3 * std::sin(p / 100)};
  };
  succeeds(encode(sinusoid, Positions::constant(9), view(amplitudes, {1, 2}), view(z, {1, 2}),
                  {.combine = Combine::complex}));
  near(view(z, {2}), at(9), 1e-6);
  succeeds(
      shift(sinusoid, Positions::constant(-1000), view(z, {1, 2}), view(z, {1, 2}), {.combine = Combine::complex}));
  near(view(z, {2}), at(-991), 2e-6);
}

TEST_CASE("shift turns the table of p into the table of p + k") {
  const char* name = GENERATE("transformer", "whisper", "musicgen", "phasor", "ctranslate2");
  const int64_t distance = GENERATE(5, -300, 2'000'000'000);
  Memory memory;
  const Sinusoid sinusoid = make(preset(name, 50));
  on_every_isa([&] {
    const MutableView table = table_of(memory, sinusoid.spec(), kStart, 9);
    succeeds(shift(sinusoid, Positions::constant(distance), table, table));
    near(table, reference::fill_table(sinusoid, Positions::starting_at(distance), table).values,
         1.5 * (0x1p-23 + 0x1p-22));
  });
}

TEST_CASE("shift checks the ids that it is given, even where one row of frequencies serves all") {
  float z[2] = {};
  const float frequency = 1;
  const int32_t id = -7;
  const auto shifted = [&](const View& frequencies) {
    return shift(make({.dim = 2}), Positions::constant(1), view(z, {1, 2}), view(z, {1, 2}),
                 {Combine::complex, frequencies, view(&id, {1})});
  };
  refused(shifted({}), StatusCode::invalid_argument, "without frequencies");
  refused(shifted(view(&frequency, {1})), StatusCode::out_of_range, "ids[0] is -7");
}

TEST_CASE("shift refuses a row with half a pair") {
  float row[7] = {};
  refused(shift(make({.dim = 7}), Positions::constant(1), view(row, {1, 7}), view(row, {1, 7})),
          StatusCode::invalid_argument, "other half");
}

TEST_CASE("A row of zeros can be neither shifted nor made complex") {
  const Sinusoid fairseq = make(preset("fairseq", 4));
  const float amplitudes[2] = {};
  float row[4] = {};
  refused(shift(fairseq, Positions::constant(1), view(row, {1, 4}), view(row, {1, 4})), StatusCode::unsupported,
          "zero_position");
  refused(encode(fairseq, kStart, view(amplitudes, {1, 2}), view(row, {1, 4}), {.combine = Combine::complex}),
          StatusCode::invalid_argument, "zero_position");
}

}  // namespace posenc::test
