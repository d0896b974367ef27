#pragma once

#include "ops/learned.h"
#include "ops/pairs.h"
#include "posenc/rotate.h"

namespace posenc::detail {

// A checked tensor to rotate, and where it goes.
struct Operand {
  Tensor in;   // [batch, tokens, heads, channels]
  Tensor out;  // the same, or [1, capacity, heads, channels] with slots
  Tensor gain;
  Series slots;
  const RmsNorm* norm = nullptr;
  float scale = 1;
  bool slotted = false;
  bool in_place = false;
  // Complex planes are half pairs whose second halves lie this many elements on.
  bool planes = false;
  int64_t in_plane_distance = 0;
  int64_t out_plane_distance = 0;
};

// A checked call of rotate(), rotate_qk() or shift().
struct Rotation {
  Target target = 0;
  Pairs pairs;
  Operand operands[2];
  int operand_count = 1;
  bool inverse = false;
  bool keeps_still_rows = false;  // a token at position 0 keeps its bits
  bool slots_may_repeat = false;
  const Learned* learned = nullptr;
  const Series* ids = nullptr;  // pick the learned rows

  int64_t head_count() const { return operands[0].in.shape[2] + (operand_count == 2 ? operands[1].in.shape[2] : 0); }
};

// Reads `in` and an `out` of the same shape, in place or apart.
inline bool read_in_and_out(Status& status, const char* in_name, const View& in, const char* out_name, const View& out,
                            const Form& form, Operand& operand) {
  if (!read(status, in_name, in, form, operand.in)) return false;
  operand.in_place = same_view(in, out);
  if (operand.in_place) {
    operand.out.alias(out_name, operand.in);
    return writable(status, operand.out);
  }
  if (!read(status, out_name, out, form, operand.out) || !has_shape(status, operand.out, operand.in) ||
      !writable(status, operand.out)) {
    return false;
  }
  operand.in_place = same_place(operand.in, operand.out);
  return operand.in_place || apart(status, operand.out, operand.in);
}

void run(Rotation& rotation, const Threads& threads);

}  // namespace posenc::detail
