#pragma once

#include "core/split.h"
#include "frequency/encodings.h"
#include "kernels/kernels.h"

namespace posenc::detail {

// Consecutive tokens of one sequence.
struct Tokens {
  int64_t sequence;
  int64_t first;
  int64_t count;
};

// Writes some channels of the tokens' encodings to f32 rows, which begin at the first of those channels.
void fill_sinusoid_rows(Target target, const SinusoidData& sinusoid, const Series& positions, Tokens tokens,
                        Range channels, const Rows& out);

}  // namespace posenc::detail
