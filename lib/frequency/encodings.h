#pragma once

#include <numeric>
#include <vector>

#include "core/ladder.h"
#include "core/series.h"
#include "frequency/head_layout.h"
#include "posenc/sinusoid.h"

namespace posenc::detail {

struct SinusoidData {
  SinusoidSpec spec;
  Ladder ladder;
  std::vector<Block> blocks;  // channels after the last are 0
  PositionRule positions;

  // Divides the width of every run of channels that the phasor kernel writes.
  int64_t common_run() const {
    int64_t run = spec.dim;
    for (const Block& block : blocks)
      run = std::gcd(run, alternates() || block.width % 2 != 0 ? block.width : block.pairs());
    return run;
  }
  bool alternates() const { return spec.layout == Layout::sin_cos || spec.layout == Layout::cos_sin; }
  bool sine_first() const { return spec.layout == Layout::sin_cos || spec.layout == Layout::sines_then_cosines; }
};

struct RotaryData {
  RotarySpec spec;
  Ladder ladder;
  std::vector<Block> blocks;
  HeadLayout head;
  std::vector<double> frequencies;
  double magnitude = 1;
  PositionRule positions;
  PositionRule distances;  // of shift()
  // The phasors of positions 0 to kSteps - 1, for attend(). Each has a plane of cosines and then one of sines, in whole
  // cache lines. A head of more than kWindowPairs has none.
  static constexpr int64_t kSteps = 16;
  struct alignas(64) Line {
    float floats[Ladder::kPadding];
  };
  std::vector<Line> steps;
};

// De-interleaving in place holds the whole span on the stack.
inline constexpr int64_t kMaxDeinterleavedSpan = 1024;

}  // namespace posenc::detail
