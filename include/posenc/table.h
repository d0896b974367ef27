#pragma once

#include "posenc/positions.h"
#include "posenc/rotary.h"
#include "posenc/sinusoid.h"
#include "posenc/threads.h"

namespace posenc {

struct TableOptions {
  Threads threads = {};
};

// Writes each position's row. out: [tokens, dim] or [batch, tokens, dim].
POSENC_API Status fill_table(const Sinusoid& sinusoid, const Positions& positions, const MutableView& out,
                             const TableOptions& options = {}) noexcept;

// Writes magnitude * cos and magnitude * sin. Each is [tokens, pairs] or [batch, tokens, pairs].
POSENC_API Status fill_table(const Rotary& rotary, const Positions& positions, const MutableView& cos,
                             const MutableView& sin, const TableOptions& options = {}) noexcept;

}  // namespace posenc
