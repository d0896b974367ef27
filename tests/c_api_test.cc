// What the drawn calls do not reach of the C interface.

#include "posenc/c_api.h"

#include <cmath>

#include "support.h"

namespace posenc::test {
namespace {

void refused_in_c(const posenc_status& status, const std::string& words) {
  refused({static_cast<StatusCode>(status.code), status.message}, StatusCode::invalid_argument, words);
}

posenc_view c_view(const View& v) {
  return posenc_make_view(v.data, static_cast<int32_t>(v.type), v.rank, v.shape, v.strides);
}

// Encodings of two channels, and a pair of zeros to use them on.
struct Fixture {
  Fixture() {
    posenc_sinusoid_spec row_spec;
    posenc_sinusoid_spec_init(&row_spec);
    row_spec.dim = 2;
    REQUIRE(posenc_sinusoid_create(&row_spec, &sinusoid).code == POSENC_OK);
    posenc_rotary_spec spec;
    posenc_rotary_spec_init(&spec);
    spec.head_dim = 2;
    spec.pairing = POSENC_ADJACENT;
    REQUIRE(posenc_rotary_create(&spec, &adjacent).code == POSENC_OK);
  }
  ~Fixture() {
    posenc_sinusoid_destroy(sinusoid);
    posenc_rotary_destroy(adjacent);
  }

  posenc_sinusoid* sinusoid = nullptr;
  posenc_rotary* adjacent = nullptr;
  float values[2] = {};
  posenc_view row = c_view(view(values, {1, 2}));
  posenc_view head = c_view(view(values, {1, 1, 2}));
  posenc_positions at = posenc_starting_at(0);
};

}  // namespace

TEST_CASE("C callers' mistakes are named") {
  posenc_sinusoid_spec spec{};
  posenc_sinusoid* sinusoid = nullptr;
  refused_in_c(posenc_sinusoid_create(&spec, &sinusoid), "spec has an unknown size");
  posenc_sinusoid_spec_init(&spec);
  refused_in_c(posenc_sinusoid_create(&spec, nullptr), "sinusoid is a null pointer");
  refused_in_c(posenc_sinusoid_create(&spec, &sinusoid), "dim is 0");
  spec.dim = 2;
  REQUIRE(posenc_sinusoid_create(&spec, &sinusoid).code == POSENC_OK);

  float row[2] = {7, 7};
  const int64_t shape[] = {1, 2};
  const posenc_view out = posenc_make_view(row, POSENC_F32, 2, shape, nullptr);
  posenc_positions at = posenc_starting_at(0);
  refused_in_c(posenc_fill_sinusoid_table(sinusoid, &at, nullptr, nullptr), "out is a null pointer");
  at.kind = 9;
  refused_in_c(posenc_fill_sinusoid_table(sinusoid, &at, &out, nullptr), "positions has an unknown kind");
  CHECK(row[0] == 7);
  at = posenc_constant(0);
  CHECK(posenc_fill_sinusoid_table(sinusoid, &at, &out, nullptr).code == POSENC_OK);
  CHECK(read(view(row, {2})) == Values{0, 1});
  posenc_sinusoid_destroy(sinusoid);
}

TEST_CASE("C callers can list the targets and the presets, and reorder") {
  int32_t supported = 0;
  const auto last = static_cast<int32_t>(isas().size() - 1);
  CHECK(std::string(posenc_isa(last, &supported)) == "baseline");
  CHECK(supported == 1);
  CHECK(posenc_isa(last + 1, nullptr) == nullptr);
  CHECK(std::string(posenc_sinusoid_preset_name(0)) == "transformer");
  refused_in_c(posenc_set_isa("mmx"), "mmx");

  const int32_t positions[] = {5, 2};
  int8_t rows[] = {50, 20};
  int64_t order[2];
  const int64_t shape[] = {2, 1};
  const posenc_view views[] = {posenc_make_view(positions, POSENC_I32, 1, shape, nullptr),
                               posenc_make_view(rows, POSENC_I8, 2, shape, nullptr),
                               posenc_make_view(order, POSENC_I64, 1, shape, nullptr)};
  posenc_reorder_report report{};
  CHECK(posenc_reorder(&views[0], &views[1], &views[1], &views[2], &report).code == POSENC_OK);
  CHECK(read(view(rows, {2})) == Values{20, 50});
  CHECK(report.gaps == 2);
}

TEST_CASE("A real position is not truncated in C") {
  Fixture c;
  posenc_positions at = posenc_constant(998.5F);
  at.first += 1;
  REQUIRE(posenc_fill_sinusoid_table(c.sinusoid, &at, &c.row, nullptr).code == POSENC_OK);
  near(view(c.values, {2}), {std::sin(999.5), std::cos(999.5)}, 0x1p-23);
  const size_t dropped = 100;
  CHECK(posenc_constant(-dropped).first == -100);  // an integer is converted as it always was
}

TEST_CASE("posenc_heads_first puts the tokens before the heads") {
  const float* none = nullptr;
  const posenc_view heads = posenc_heads_first(c_view(view(none, {2, 3, 4})));
  CHECK(read(view(heads.shape, {3})) == Values{3, 2, 4});
  CHECK(read(view(heads.strides, {3})) == Values{4, 12, 1});
}

TEST_CASE("A field of an encoding that the call would ignore is refused by name") {
  Fixture c;
  const int32_t id = 0;
  const float weights[2] = {};
  const posenc_view ids = c_view(view(&id, {1}));
  const posenc_view table = c_view(view(weights, {1, 2}));
  const auto rows_refused = [&](const posenc_sinusoid* sinusoid, const auto& spoil, const char* words) {
    posenc_row_encoding encoding;
    posenc_row_encoding_init(&encoding, sinusoid);
    spoil(encoding);
    refused_in_c(posenc_encode(&encoding, &c.at, &c.row, &c.row, nullptr), words);
    refused_in_c(posenc_embed(&encoding, &c.at, &table, &ids, &c.row, nullptr), words);
  };
  rows_refused(nullptr, [](auto&) {}, "encoding has a null sinusoid");
  rows_refused(c.sinusoid, [](auto& e) { e.table_offset = 2; }, "table_offset");
  rows_refused(c.sinusoid, [](auto& e) { e.none = 1; }, "`none` beside");
  rows_refused(c.sinusoid, [&](auto& e) { e.table = table; }, "both");

  float score = 0;
  const posenc_view scores = c_view(view(&score, {1, 1, 1}));
  const auto rotary_refused = [&](const posenc_rotary* rotary, const auto& spoil, const char* words) {
    posenc_rotary_encoding encoding;
    posenc_rotary_encoding_init(&encoding, rotary);
    spoil(encoding);
    refused_in_c(posenc_rotate(&encoding, &c.at, &c.head, &c.head, nullptr), words);
    refused_in_c(posenc_scores(&encoding, &c.at, &c.head, &c.head, &scores, nullptr), words);
  };
  rotary_refused(nullptr, [](auto&) {}, "encoding has a null rotary");
  rotary_refused(c.adjacent, [](auto& e) { e.pairing = POSENC_HALF; }, "has a pairing");
  rotary_refused(c.adjacent, [](auto& e) { e.span = POSENC_TRAILING; }, "has a span");
  rotary_refused(c.adjacent, [&](auto& e) { e.sin = table; }, "both");
}

TEST_CASE("An option that the call would ignore is refused by name") {
  Fixture c;
  posenc_rotary_encoding turns;
  posenc_rotary_encoding_init(&turns, c.adjacent);
  const auto rotate_refused = [&](const auto& spoil, const char* words) {
    posenc_rotate_options options;
    posenc_rotate_options_init(&options);
    spoil(options);
    refused_in_c(posenc_rotate_qk(&turns, &c.at, &c.head, &c.head, &c.head, &c.head, nullptr, &options), words);
  };
  rotate_refused([&](auto& o) { o.norm_gain = c.row; }, "k_options has a norm_gain,");
  rotate_refused([](auto& o) { o.norm_gain_offset = 1; }, "norm_gain_offset");
  rotate_refused([](auto& o) { o.norm_epsilon = 1e-5F; }, "norm_epsilon");
  rotate_refused([](auto& o) { o.threads.count = 4; }, "threads.count");
  rotate_refused([](auto& o) { o.threads = {POSENC_THREADS_OPENMP, 1, 2}; }, "threads.index");
  rotate_refused([](auto& o) { o.threads = {POSENC_THREADS_PART, 1, 2}; }, "`threads` that differ");
  rotate_refused([](auto& o) { o.inverse = 1; }, "`inverse` that differs");

  posenc_row_encoding rows;
  posenc_row_encoding_init(&rows, c.sinusoid);
  const auto embed_refused = [&](const auto& spoil, const char* words) {
    posenc_embed_options options;
    posenc_embed_options_init(&options);
    spoil(options);
    refused_in_c(posenc_embed(&rows, &c.at, &c.row, &c.row, &c.row, &options), words);
  };
  embed_refused([&](auto& o) { o.norm_gain = c.row; }, "norm_gain");
  embed_refused([&](auto& o) { o.norm_bias = c.row; }, "norm_bias");
  embed_refused([](auto& o) { o.norm_epsilon = 1e-12F; }, "norm_epsilon");
  embed_refused([](auto& o) { o.padding_id = 1; }, "has_padding_id");

  c.at.values = c.row;
  refused_in_c(posenc_encode(&rows, &c.at, &c.row, &c.row, nullptr), "positions has `values`");
  c.at.kind = POSENC_POSITIONS_OF;
  c.at.first = 5;
  refused_in_c(posenc_encode(&rows, &c.at, &c.row, &c.row, nullptr), "positions has a `first`");
}

TEST_CASE("A field of a spec that create would ignore is refused by name") {
  posenc_sinusoid* sinusoid = nullptr;
  posenc_sinusoid_spec spec;
  posenc_sinusoid_spec_init(&spec);
  spec.grid_dims[0] = 4;
  refused_in_c(posenc_sinusoid_create(&spec, &sinusoid), "past its grid_count");
  spec.zero_position = 1;
  refused_in_c(posenc_sinusoid_create(&spec, &sinusoid), "has_zero_position is 0");
  posenc_rotary* rotary = nullptr;
  posenc_rotary_spec rotary_spec;
  posenc_rotary_spec_init(&rotary_spec);
  rotary_spec.sections[1] = 4;
  refused_in_c(posenc_rotary_create(&rotary_spec, &rotary), "past its section_count");
}

TEST_CASE("A null handle or struct crashes nothing") {
  CHECK(std::isnan(posenc_rotary_magnitude(nullptr)));
  CHECK(posenc_rotary_frequencies(nullptr) == nullptr);
  CHECK(posenc_rotary_get_spec(nullptr) == nullptr);
  posenc_rotary_spec_init(nullptr);
  posenc_rotate_options_init(nullptr);
  refused_in_c(posenc_sinusoid_preset("mae", 4, nullptr), "spec is a null pointer");
}

TEST_CASE("A caller whose structs are shorter gets the defaults of the rest") {
  // Each struct ends at a guard page, where an older header would have ended it.
  Memory memory;
  const auto older = [&](size_t size) { return const_cast<void*>(memory.allocate(DType::i8, {size}).data); };
  constexpr size_t kSpecSize = offsetof(posenc_rotary_spec, base);
  auto* spec = static_cast<posenc_rotary_spec*>(older(kSpecSize));
  posenc_rotary_spec_init_sized(spec, kSpecSize);
  spec->head_dim = 4;
  posenc_rotary* rotary = nullptr;
  REQUIRE(posenc_rotary_create(spec, &rotary).code == POSENC_OK);
  CHECK(posenc_rotary_get_spec(rotary)->size == kSpecSize);  // so the caller's copy of it is whole

  constexpr size_t kEncodingSize = offsetof(posenc_rotary_encoding, cos);
  auto* encoding = static_cast<posenc_rotary_encoding*>(older(kEncodingSize));
  posenc_rotary_encoding_init_sized(encoding, kEncodingSize, rotary);
  constexpr size_t kOptionsSize = offsetof(posenc_rotate_options, norm);
  auto* options = static_cast<posenc_rotate_options*>(older(kOptionsSize));
  posenc_rotate_options_init_sized(options, kOptionsSize);
  options->scale = 2;
  const MutableView x = memory.holding(DType::f32, {1, 1, 4}, {1, 1, 0, 0});
  const posenc_view head = c_view(x);
  const posenc_positions at = posenc_constant(1);
  REQUIRE(posenc_rotate(encoding, &at, &head, &head, options).code == POSENC_OK);
  near(x, {2 * std::cos(1), 2 * std::cos(0.01), 2 * std::sin(1), 2 * std::sin(0.01)}, 0x1p-20);
  posenc_rotary_destroy(rotary);

  constexpr size_t kPresetSize = offsetof(posenc_sinusoid_spec, grid_count);
  auto* preset = static_cast<posenc_sinusoid_spec*>(older(kPresetSize));
  posenc_sinusoid_spec_init_sized(preset, kPresetSize);
  REQUIRE(posenc_sinusoid_preset("marian", 4, preset).code == POSENC_OK);
  CHECK(preset->layout == POSENC_SINES_THEN_COSINES);
  refused_in_c(posenc_sinusoid_preset("mae", 4, preset), "too short");
}

TEST_CASE("A caller built on version 0.1's posenc_row_encoding still works") {
  Fixture c;
  Memory memory;
  auto* encoding = static_cast<posenc_row_encoding*>(
      const_cast<void*>(memory.allocate(DType::i8, {offsetof(posenc_row_encoding, none)}).data));
  (posenc_row_encoding_init)(encoding, c.sinusoid);
  REQUIRE(posenc_encode(encoding, &c.at, &c.row, &c.row, nullptr).code == POSENC_OK);
  CHECK(read(view(c.values, {2})) == Values{0, 1});
}

TEST_CASE("C's attend needs exactly one encoding, and a switch for its scale") {
  Fixture f;
  float result[2] = {};
  const posenc_view out = c_view(view(result, {1, 1, 2}));
  posenc_attend_encoding encoding;
  posenc_attend_encoding_init(&encoding);
  posenc_attend_options options;
  posenc_attend_options_init(&options);
  const auto run = [&] { return posenc_attend(&encoding, &f.at, &f.at, &f.head, &f.head, &f.head, &out, &options); };
  refused_in_c(run(), "encoding must have exactly one of rotary, bias and none");
  encoding.none = 1;
  CHECK(run().code == POSENC_OK);
  options.scale = 1;
  refused_in_c(run(), "options has a scale, but has_scale is 0");
  options.has_scale = 1;
  options.causal = 2;
  refused_in_c(run(), "options has a causal");
  CHECK(posenc_attend_workspace_bytes(&out, 100) == attend_workspace_bytes(view(result, {1, 1, 2}), 100));
  CHECK(posenc_attend_workspace_bytes(nullptr, 100) == -1);
}

}  // namespace posenc::test
