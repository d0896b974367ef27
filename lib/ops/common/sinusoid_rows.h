#pragma once

#include "frequency/encodings.h"
#include "kernels/phasors.h"

namespace posenc::detail {

// Writes some channels of the tokens' encodings to f32 rows, which begin at the first of those channels.
void fill_sinusoid_rows(Target target, const SinusoidData& sinusoid, const Series& positions, Tokens tokens,
                        Range channels, const Rows& out);

}  // namespace posenc::detail
