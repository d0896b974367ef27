// Lets the Python tests hold the reference itself to mpmath.

#include "adapters/c_types.h"
#include "posenc/reference.h"

// Writes the cosines, then the sines.
extern "C" POSENC_API void reference_rotary_row(const posenc_rotary* rotary, int64_t position, double* out) {
  const posenc::View shape(nullptr, posenc::DType::f32, {1, rotary->spec.rotary_dim / 2});
  for (const auto& plane : posenc::reference::fill_table(rotary->value, posenc::Positions::constant(position), shape)) {
    out = std::copy(plane.values.begin(), plane.values.end(), out);
  }
}

extern "C" POSENC_API void reference_sinusoid_row(const posenc_sinusoid* sinusoid, int64_t position, double* out) {
  const posenc::View shape(nullptr, posenc::DType::f32, {1, sinusoid->value.spec().dim});
  const std::vector<double> row =
      posenc::reference::fill_table(sinusoid->value, posenc::Positions::constant(position), shape).values;
  std::copy(row.begin(), row.end(), out);
}
