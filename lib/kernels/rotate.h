#pragma once

// The per-head kernel of rotate(), rotate_qk(), shift() and store(): norm, gain, turn and conversion.

#include "kernels/kernel.h"

namespace posenc::detail {

// Where a pair's two members are read and written.
enum class Turn {
  half,
  adjacent,      // its phasors are PhasorLayout::spread; the others' are planes
  deinterleave,  // read as adjacent, written as half
  interleave,    // the reverse
};

// Those last two hold a head's pairs on the stack, so that they work in place.
inline constexpr int64_t kMaxReorderedPairs = 512;

// One piece of each head, and how the heads lie. It is the same for every box of a call.
struct RotateShape {
  struct Side {
    DType type;
    int64_t token_stride_bytes;
    int64_t head_stride_bytes;
    int64_t channel;          // of the first pair
    int64_t partner;          // channels from a first half to its second
    int64_t lookahead_bytes;  // to the row to prefetch; 0 for none, as the output's is if the input's is
  };
  struct Gain {
    DType type;
    float offset;
    int64_t head_stride_bytes;
  };

  Side in;
  Side out;
  Turn turn;
  bool normed;
  bool has_gain;
  bool streaming;  // where the box's `out` is aligned for it
  int64_t pairs;
  Range unrotated;        // channels that are only scaled and converted
  float unrotated_scale;  // the phasors carry the pairs' scale, and the norm's factors that of both
  Gain gain;
  int64_t phasor_lookahead_tokens;  // 0 for none

  bool keeps_unrotated_bits() const { return !normed && in.type == out.type && unrotated_scale == 1; }
};

// Some heads of some tokens: at least one of each.
struct RotateBox {
  const char* in;
  char* out;
  int64_t tokens;
  int64_t heads;
  PhasorRows phasors;
  const float* factors;  // with a norm: one for each head of each token
  const char* gain;      // the first head's
};

using RotateLoop = void (*)(const RotateShape& shape, const RotateBox& box);

// The fastest loop for boxes of this shape.
extern const Kernel<RotateShape, RotateLoop> choose_rotate_loop;

}  // namespace posenc::detail
