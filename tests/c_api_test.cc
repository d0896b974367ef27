// What the drawn calls do not reach of the C interface.

#include "posenc/c_api.h"

#include "support.h"

namespace posenc::test {
namespace {

void refused_in_c(const posenc_status& status, const std::string& words) {
  refused({static_cast<StatusCode>(status.code), status.message}, StatusCode::invalid_argument, words);
}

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

}  // namespace posenc::test
