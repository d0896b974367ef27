#pragma once

// ggml's rope nodes, on rotate().

#include <array>

#include "adapters/ggml/node.h"
#include "posenc/rotary.h"
#include "posenc/threads.h"

namespace posenc::ggml {

enum class RopeMode : uint8_t { normal = 0, neox = 2, mrope = 8, vision = 24, imrope = 40 };

// A rope node's parameters, in few enough bytes to travel in a custom op's.
struct Rope {
  std::array<uint16_t, 4> sections;
  int32_t n_dims;
  int32_t offset;
  int32_t n_ctx_orig;
  float freq_base;
  float freq_scale;
  float ext_factor;
  float attn_factor;
  float beta_fast;
  float beta_slow;
  RopeMode mode;
  bool truncate;
  bool backward;

  bool operator==(const Rope&) const = default;
};

// Empty if the node has a parameter or a source that posenc does not know.
std::optional<Rope> rope_of(const Node& node, Op op);

// As far as that can be told before the node's sources have their data.
bool can_compute(const Rope& rope, const Node& node);

// Does one thread's part of the node. A failure is the same on every thread, and writes nothing.
Status compute_rope(const Rope& rope, const Node& node, Threads threads);

}  // namespace posenc::ggml
