#pragma once

// The row loops, as the verbs see them: plain jobs over checked memory, with no vector type in sight.

#include <cstdint>

#include "core/ladder.h"
#include "core/rows.h"
#include "core/series.h"
#include "core/target.h"
#include "posenc/rotary.h"

namespace posenc::detail {

template <class Job>
struct Kernel {
  void (*by_target[kBf16Target + 1])(const Job&);

  void operator()(Target target, const Job& job) const {
    if constexpr (requires { job.out; }) {
      if (target == kBf16Target && job.out.type != DType::bf16) --target;
    }
    by_target[target](job);
  }
};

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
};

// Writes scale * (cos, sin) of `pairs` pairs for `count` consecutive tokens.
struct PhasorJob {
  const PhaseSource* source;
  int64_t sequence;
  int64_t token;
  int64_t count;
  int64_t first_pair;
  int64_t pairs;
  PhasorLayout layout;
  float* cos;
  float* sin;
  int64_t stride;  // floats from one token to the next
  float scale = 1;
  bool inverse = false;
  bool streaming = false;
};
extern const Kernel<PhasorJob> fill_phasors;

// Rotates the pairs of `heads` rows for each of `tokens` tokens. De-interleaving takes f32 input.
struct TurnJob {
  Rows in;  // the first token's heads
  Rows out;
  int64_t heads;
  int64_t tokens;
  int64_t in_token_stride;  // bytes
  int64_t out_token_stride;
  int64_t lookahead;  // bytes from each input row to the one to prefetch; 0 for none
  int64_t pairs;
  Pairing pairing;
  int64_t in_partner;  // elements from the first half to the second
  int64_t out_partner;
  const float* cos;  // planes
  const float* sin;
  int64_t phasor_stride;  // floats from one token to the next
};
extern const Kernel<TurnJob> turn_rows;

enum class Mix { copy, add, multiply };

// out = scale * x, scale * x + y or scale * x * y. x may be int8.
struct MixJob {
  Rows x;
  Rows out;
  int64_t count;
  int64_t width;
  Mix mix = Mix::copy;
  Rows y = {};
  float scale = 1;
  const float* row_scales = nullptr;  // one a row, in place of scale
  int64_t rows_ahead = 0;             // how far to prefetch
  Rows next_x = {};                   // the next job's rows, at least rows_ahead of them
  Rows next_out = {};                 // absent: the output is not prefetched
};
extern const Kernel<MixJob> mix_rows;

// out = amplitude * (cos, sin), interleaved or, with a distance, as two planes. Amplitudes are f32.
struct PolarJob {
  Rows amplitudes;
  Rows out;
  int64_t count;
  int64_t width;
  bool planes;
  int64_t plane_distance;
  const float* cos;
  const float* sin;
  int64_t phasor_stride;
};
extern const Kernel<PolarJob> polar_rows;

enum class Sum { values, deviations, squares, products };

// sums[r] += the sum of x, (x - centers[r])^2, x^2 or x * y, in a fixed order. The first two take f32.
struct SumJob {
  Rows x;
  int64_t count;
  int64_t width;
  Sum sum;
  float* sums;
  const float* centers = nullptr;
  Rows y = {};  // f32
};
extern const Kernel<SumJob> sum_rows;

// out = x * factors[r] * (gain_offset + gain) or, with centers, (x - centers[r]) * factors[r] * gain + bias, where x is
// f32 and the bias has the gain's type. Either may be absent.
struct NormJob {
  Rows x;
  Rows out;
  int64_t count;
  int64_t width;
  const float* factors;
  Rows gain;
  float gain_offset = 0;
  const float* centers = nullptr;
  Rows bias = {};
};
extern const Kernel<NormJob> normalize_rows;

// Channel c of row r is dropped when a 30-bit hash of (keys[r], first_channel + c) is below the threshold. x is f32.
struct DropoutJob {
  Rows x;
  Rows out;
  int64_t count;
  int64_t width;
  const uint64_t* keys;
  uint32_t first_channel;
  int32_t threshold;
  float scale;
};
extern const Kernel<DropoutJob> drop_rows;

struct CopyJob {
  Rows from;
  Rows to;
  int64_t count;
  int64_t bytes;
};
extern const Kernel<CopyJob> copy_rows;

// A worker that wrote streaming rows calls this before it returns.
void fence_streaming_stores();

// How a piece of a head holds its channels.
enum class Channels { half, adjacent, unpaired };

inline constexpr int64_t kQueriesAtOnce = 4;
inline constexpr int64_t kScoredPairsAtOnce = 128;

// out[q][t] = scale * (carry[q][t] + queries[q] . rotate(keys[t])), over one piece of the head.
struct ScoresJob {
  Rows queries;
  Rows keys;
  Rows carry;  // f32; may be absent
  Rows out;
  int64_t query_count;
  int64_t key_count;
  int64_t size;  // pairs, or unpaired channels
  Channels query_channels;
  Channels key_channels;
  int64_t partner;
  const float* cos;  // planes
  const float* sin;
  int64_t phasor_stride;
  float scale;
  int64_t lookahead;  // bytes from each key to the one to prefetch
};
extern const Kernel<ScoresJob> score_keys;

// The sum over pairs of (a + ib) * (cos - i sin), for each row.
struct CorrelateJob {
  Rows x;
  int64_t count;
  int64_t pairs;
  Channels channels;
  int64_t partner;
  const float* cos;  // planes
  const float* sin;
  int64_t phasor_stride;
  float* real;
  float* imaginary;
};
extern const Kernel<CorrelateJob> correlate_rows;

}  // namespace posenc::detail
