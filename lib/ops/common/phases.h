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

// Both set all but the positions.
inline bool read_encoding(Status& status, RotaryArgument encoding, const Tensor& heads, HeadLayout& layout,
                          Phases& phases, PositionRule& rule) {
  if (encoding.rotary != nullptr) {
    rule = encoding.rotary->data().positions;
    return read_rotary(status, encoding.rotary->data(), heads, layout, phases);
  }
  if (!read_cos_sin_table(status, *encoding.table, heads, layout, phases)) return false;
  rule = PositionRule::borrowed(phases.cos.shape[2]);
  return true;
}

inline void set_no_rotation(const Tensor& heads, HeadLayout& layout, Phases& phases) {
  layout = HeadLayout::of_span(0, 0, heads.width(), Pairing::half);
  phases.ladder = nullptr;
  phases.cos.bytes = phases.sin.bytes = 0;
  phases.magnitude = 1;
  phases.unit_length = true;
}

inline bool read_encoding(Status& status, RotaryArgument encoding, const char* name, const Positions& positions,
                          const Tensor& heads, HeadLayout& layout, Phases& phases) {
  PositionRule rule;
  return read_encoding(status, encoding, heads, layout, phases, rule) &&
         read_positions(status, name, positions, heads.shape[0], heads.shape[1], rule, phases.positions);
}

}  // namespace posenc::detail
