#pragma once

// A checked rotary encoding: which channels of a head turn, and where their phases come from.

#include "core/overlap.h"
#include "frequency/encodings.h"
#include "kernels/phasors.h"

namespace posenc::detail {

// Like a Tensor, it has no initializers: read_encoding() sets all that it has.
struct Phases {
  Series positions;
  const Ladder* ladder;  // null for a borrowed table
  Tensor cos;
  Tensor sin;
  double magnitude;
  bool unit_length;  // of every phasor

  PhaseSource source() const {
    if (ladder != nullptr) return {.positions = &positions, .ladder = ladder};
    return {.positions = &positions, .cos = &cos, .sin = &sin};
  }

  bool apart_from(Status& status, const Tensor& out) const {
    return apart(status, out, positions.values) && (ladder != nullptr || apart_from_all(status, out, cos, sin));
  }
};

// In each, `heads` is the tensor that will turn.

bool read_cos_sin_table(Status& status, const CosSinTable& table, const Tensor& heads, HeadLayout& layout,
                        Phases& phases);

inline bool read_rotary(Status& status, const RotaryData& rotary, const Tensor& heads, HeadLayout& layout,
                        Phases& phases) {
  layout = rotary.head;
  phases.ladder = &rotary.ladder;
  phases.magnitude = rotary.magnitude;
  phases.unit_length = rotary.magnitude == 1;
  return has_width(status, heads, rotary.spec.head_dim);
}

inline bool read_encoding(Status& status, RotaryArgument encoding, const char* name, const Positions& positions,
                          const Tensor& heads, HeadLayout& layout, Phases& phases) {
  const auto read_with = [&](const PositionRule& rule) {
    return read_positions(status, name, positions, heads.shape[0], heads.shape[1], rule, phases.positions);
  };
  if (encoding.rotary != nullptr) {
    const RotaryData& rotary = encoding.rotary->data();
    return read_rotary(status, rotary, heads, layout, phases) && read_with(rotary.positions);
  }
  return read_cos_sin_table(status, *encoding.table, heads, layout, phases) &&
         read_with(PositionRule::borrowed(phases.cos.shape[2]));
}

}  // namespace posenc::detail
