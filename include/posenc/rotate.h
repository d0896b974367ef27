#pragma once

#include <cstdint>
#include <optional>

#include "posenc/positions.h"
#include "posenc/rotary.h"
#include "posenc/threads.h"

namespace posenc {

enum class NormOrder : int32_t { before_rotation, after_rotation };

// x / sqrt(mean(x^2) + epsilon) * (gain_offset + gain), over each head.
struct RmsNorm {
  View gain = {};  // [head_dim] or [heads, head_dim]; may be left out, and must be after the rotation
  float epsilon = 1e-6F;
  float gain_offset = 0;  // 1 for Gemma 3
  NormOrder order = NormOrder::before_rotation;
};

struct RotateOptions {
  bool inverse = false;  // undoes the turn, its magnitude and its de-interleaving; scale and norm apply as ever
  float scale = 1;       // multiplies the whole output
  std::optional<RmsNorm> norm = {};
  // [tokens] or [batch, tokens]. Token t goes to row slots[t] of out, a cache of [capacity, heads, head_dim].
  // A negative slot is skipped. Where a slot repeats, the last token wins.
  View slots = {};
  Threads threads = {};
};

// in, out: [batch, tokens, heads, head_dim] or [tokens, heads, head_dim].
POSENC_API Status rotate(detail::RotaryArgument encoding, const Positions& positions, const View& in,
                         const MutableView& out, const RotateOptions& options = {}) noexcept;

// One side of rotate_qk(). The fields mean what they do in RotateOptions.
struct RotateOperand {
  View in = {};
  MutableView out = {};
  float scale = 1;
  std::optional<RmsNorm> norm = {};
  View slots = {};
};

struct RotateQkOptions {
  bool inverse = false;
  Threads threads = {};
};

// Two rotations that share their phases. q and k may differ in heads, types and strides.
POSENC_API Status rotate_qk(detail::RotaryArgument encoding, const Positions& positions, const RotateOperand& q,
                            const RotateOperand& k, const RotateQkOptions& options = {}) noexcept;

}  // namespace posenc
