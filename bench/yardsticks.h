#pragma once

// The two rows that stand beside the peers. Both are compiled for this CPU alone.

#include <functional>
#include <vector>

#include "cases/call.h"

namespace posenc::bench {

// Bytes to read and bytes to write, once each. Either count may be 0; otherwise one is a multiple of the other, or
// the shorter is stretched.
struct Transfer {
  const char* from;
  int64_t read;
  char* to;
  int64_t written;
};

// The floor: no arithmetic, by cached or by streaming stores.
void transfer(const std::vector<Transfer>& transfers, bool streaming);

// What an engine author would write: a cached table, and a loop over full vectors. They take contiguous, packed
// tensors of one type, and positions that count up.
std::function<void()> plain_rotation(const cases::Call& call, const RotateOperand& operand);
std::function<void()> plain_table(const cases::Call& call);
std::function<void()> plain_input_layer(const cases::Call& call);

}  // namespace posenc::bench
