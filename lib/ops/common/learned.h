#pragma once

#include "core/overlap.h"
#include "kernels/phasors.h"

namespace posenc::detail {

// Checked LearnedAngles.
struct Learned {
  Tensor frequencies;
  Tensor phases;

  bool given() const { return !frequencies.empty() || !phases.empty(); }
  bool per_token() const { return frequencies.stride_bytes[2] != 0 || phases.stride_bytes[2] != 0; }

  LearnedRows rows(const int64_t* ids) const {
    return {.frequencies = frequencies.rows_at(ids),
            .phases = phases.rows_at(ids),
            .one_frequency = frequencies.width() == 1,
            .one_phase = phases.width() == 1};
  }
};

inline bool read_angles(Status& status, const char* name, const View& view, int64_t vocabulary, int64_t width,
                        const Tensor& out, Tensor& angles) {
  return read_optional(status, name, view, {kValues, 1, 2, "[vocab or 1, channels or 1]"}, angles) &&
         (!view.given() || ((angles.shape[2] == 1 || has_size(status, angles, 2, "rows", vocabulary)) &&
                            (angles.width() == 1 || has_width(status, angles, width)) && apart(status, out, angles)));
}

}  // namespace posenc::detail
