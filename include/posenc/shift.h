#pragma once

#include "posenc/encode.h"
#include "posenc/positions.h"
#include "posenc/rotary.h"
#include "posenc/sinusoid.h"
#include "posenc/threads.h"

namespace posenc {

struct ShiftOptions {
  // For a Sinusoid: complex or complex_planes when the rows are complex embeddings, with the learned frequencies
  // and the token ids that embed() had, if any.
  Combine combine = Combine::add;
  View frequencies = {};
  View ids = {};
  Threads threads = {};
};

// Turns the encoding of p into that of p + distance, without knowing p. in, out: [tokens, dim] or
// [batch, tokens, dim].
POSENC_API Status shift(const Sinusoid& sinusoid, const Positions& distances, const View& in, const MutableView& out,
                        const ShiftOptions& options = {}) noexcept;

// Moves keys that are already rotated, shaped as for rotate(). The magnitude is not applied again, and a row whose
// distance is 0 keeps its bits.
POSENC_API Status shift(const Rotary& rotary, const Positions& distances, const View& in, const MutableView& out,
                        const ShiftOptions& options = {}) noexcept;

}  // namespace posenc
