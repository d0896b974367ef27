#pragma once

#include "adapters/ggml/attention.h"
#include "adapters/ggml/rope.h"

namespace posenc::ggml {

// Does one member's part of a node. All return false alike if it stays with ggml.
inline bool compute_node(Op op, const Node& node, const detail::Team& team) {
  if (op == Op::attention) return compute_attention(node, team);
  const std::optional<Rope> rope = rope_of(node, op);
  return rope && compute_rope(*rope, node, Threads::part(team.index, team.count)).ok();
}

}  // namespace posenc::ggml
