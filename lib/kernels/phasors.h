#pragma once

// Fills f32 rows with (cos, sin), from each source of phases.

#include "core/ladder.h"
#include "core/series.h"
#include "kernels/kernel.h"

namespace posenc::detail {

// Angles that a model has learned, in radians. Either may be absent.
struct LearnedRows {
  Rows frequencies;
  Rows phases;
  bool one_frequency;  // a row holds one value for all its pairs
  bool one_phase;
};

// Where (cos, sin) comes from: a ladder, learned angles (with or without a ladder), or a borrowed table.
struct PhaseSource {
  const Series* positions = nullptr;
  const Ladder* ladder = nullptr;
  const LearnedRows* learned = nullptr;
  const Tensor* cos = nullptr;
  const Tensor* sin = nullptr;
};

enum class PhasorLayout {
  planes,   // cos[i], sin[i]
  cosines,  // cos[i] alone
  sines,
  cos_sin,  // cos[2i], cos[2i + 1] = cos, sin
  sin_cos,  // sin[2i], sin[2i + 1] = sin, cos
  spread,   // cos[2i], cos[2i + 1] = cos, cos and sin[2i], sin[2i + 1] = -sin, sin
};

// Writes scale * (cos, sin) for some pairs of some tokens.
struct PhasorJob {
  PhaseSource source;
  Tokens tokens;
  Range pairs;
  PhasorLayout layout = PhasorLayout::planes;
  float* cos = nullptr;
  float* sin = nullptr;
  int64_t stride_floats = 0;  // from one token to the next
  float scale = 1;
  bool inverse = false;  // 1 / (cos + i sin), which for a borrowed table undoes its magnitude too
  bool streaming = false;
};
extern const Kernel<PhasorJob> fill_phasors;

// Angle addition: out[r] = anchor * steps[r], in a fifth of the time and with up to 2.5 times the error. Each row is a
// plane of cosines and then one of sines.
struct StepJob {
  const float* anchor;
  const float* steps;
  float* out;
  int64_t count;
  int64_t plane_floats;  // a multiple of kWidestVector
};
extern const Kernel<StepJob> step_phasors;

}  // namespace posenc::detail
