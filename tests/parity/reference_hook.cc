// Lets the Python tests hold the reference itself to mpmath.

#include <nanobind/nanobind.h>
#include <nanobind/stl/vector.h>

#include "posenc/reference.h"

namespace posenc {
namespace {

// The cosines, then the sines.
std::vector<double> rotary_row(const Rotary& rotary, int64_t position) {
  const View shape(nullptr, DType::f32, {1, rotary.spec().rotary_dim / 2});
  std::vector<double> row;
  for (const auto& plane : reference::fill_table(rotary, Positions::constant(position), shape)) {
    row.insert(row.end(), plane.values.begin(), plane.values.end());
  }
  return row;
}

std::vector<double> sinusoid_row(const Sinusoid& sinusoid, int64_t position) {
  const View shape(nullptr, DType::f32, {1, sinusoid.spec().dim});
  return reference::fill_table(sinusoid, Positions::constant(position), shape).values;
}

}  // namespace
}  // namespace posenc

NB_MODULE(reference_hook, module) {
  module.def("rotary_row", posenc::rotary_row);
  module.def("sinusoid_row", posenc::sinusoid_row);
}
