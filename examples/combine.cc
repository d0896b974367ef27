// fill_table, each way that encode has to give a token its position, and shift.

#include <posenc/posenc.h>

#include <cmath>
#include <complex>
#include <cstdio>
#include <vector>

namespace pe = posenc;
using pe::view;

namespace {

void show(const char* label, const std::vector<float>& row) {
  std::printf("%-10s", label);
  for (const float value : row) std::printf(" %7.4f", value);
  std::printf("\n");
}

}  // namespace

int main() {
  const pe::Sinusoid sinusoid = pe::Sinusoid::create({.dim = 4}).value();
  const auto at = pe::Positions::starting_at(3);
  const std::vector<float> x = {2, 2, 2, 2};
  const auto xs = view(x.data(), {1, 4});
  std::vector<float> row(4);
  std::vector<float> wide(8);

  pe::encode(sinusoid, at, xs, view(row.data(), {1, 4})).or_abort();
  show("add", row);
  pe::encode(sinusoid, at, xs, view(row.data(), {1, 4}), {.dropout = {.p = 0.5F, .seed = 1}}).or_abort();
  show("dropout", row);
  pe::encode(sinusoid, at, xs, view(row.data(), {1, 4}), {.combine = pe::Combine::multiply}).or_abort();
  show("multiply", row);
  pe::encode(sinusoid, at, xs, view(wide.data(), {1, 8}), {.combine = pe::Combine::concat}).or_abort();
  show("concat", wide);

  // A sinusoid of 4 channels has 2 frequencies, so it gives phases to 2 amplitudes.
  std::complex<float> z[2];
  pe::encode(sinusoid, at, view(x.data(), {1, 2}), view(z, {1, 2}), {.combine = pe::Combine::complex}).or_abort();
  show("phases", {std::arg(z[0]), std::arg(z[1])});

  pe::fill_table(sinusoid, at, view(row.data(), {1, 4})).or_abort();
  show("table", row);
  pe::shift(sinusoid, pe::Positions::constant(1000), view(row.data(), {1, 4}), view(row.data(), {1, 4})).or_abort();
  show("shifted", row);
  return std::abs(row[0] - std::sin(1003.0)) < 1e-6 ? 0 : 1;
}
