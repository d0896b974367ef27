#pragma once

// ggml's flash attention nodes, on attend().

#include "adapters/ggml/node.h"
#include "posenc/team.h"

namespace posenc::ggml {

// Every member of the team makes this call, and gets the same answer. False leaves the node to ggml, untouched.
bool compute_attention(const Node& node, const detail::Team& team);

}  // namespace posenc::ggml
