#pragma once

// The phasors of the keys that scores() and attend() are about to read.

#include <utility>

#include "kernels/key_tile.h"
#include "ops/common/computed_phasors.h"

namespace posenc::detail {

inline constexpr PhasorForm kPlanes{
    .spread = false, .inverse = false, .same_for_all_sequences = false, .same_for_all_tokens = false};

// With few key heads, sin and cos would take as long as the products. So where there are steps, every 16th key of the
// cache is an anchor, and the keys after it get their phasors from its own for as long as their positions count up.
class KeyPhasors {
 public:
  static int64_t row_floats(int64_t pairs) { return 2 * kPlanes.plane_floats(std::min(pairs, kWindowPairs)); }

  // `steps` is a RotaryData's, or null. The room has a row for the anchor, and then one for each key.
  KeyPhasors(Target target, const Phases& phases, const float* steps, int64_t sequence, float* room)
      : target_(target),
        phases_(&phases),
        steps_(phases.positions.is_real() ? nullptr : steps),
        sequence_(sequence),
        room_(room) {}

  // A row for each of these keys, of the tile from `first_key` on.
  PhasorRows of_keys(int64_t first_key, KeySet keys, Range pairs) {
    if (pairs.size() == 0) return {};
    const int64_t floats = row_floats(pairs.size());
    for (float* row = room_ + floats; keys != 0;) {
      const Range run = first_run(keys);
      const int64_t count = fill_some({first_key + run.begin, first_key + run.end}, pairs, row);
      row += count * floats;
      keys &= ~first_keys(run.begin + count);
    }
    return kPlanes.rows(room_ + floats, pairs.size());
  }

  PhasorRows of_query(const Series& positions, int64_t query, Range pairs) const {
    if (pairs.size() == 0) return {};
    float* const row = room_ + row_floats(pairs.size());
    compute(positions, {query, query + 1}, pairs, row);
    return kPlanes.rows(row, pairs.size());
  }

 private:
  static constexpr int64_t kSteps = RotaryData::kSteps;

  void compute(const Series& positions, Range tokens, Range pairs, float* rows) const {
    PhaseSource source = phases_->source();
    source.positions = &positions;
    kPlanes.fill(target_, source, {sequence_, tokens.begin, tokens.size()}, pairs, pairs.size(),
                 static_cast<float>(phases_->magnitude), rows);
  }

  // The end of the keys from `anchor` on whose positions count up on every axis, or `end`.
  int64_t counted_up_to(int64_t anchor, int64_t end) const {
    const Series& positions = phases_->positions;
    if (positions.counts_up()) return end;
    const Series::Reader reader = positions.reader(sequence_, anchor);
    int64_t count = end - anchor;
    for (int64_t axis = 0; axis < positions.axes(); ++axis) {
      const int64_t first = reader.integer(0, axis);
      int64_t step = 1;
      while (step < count && reader.integer(step, axis) == first + step) ++step;
      count = step;
    }
    return anchor + count;
  }

  // Fills the first of these keys, and returns how many.
  int64_t fill_some(Range keys, Range pairs, float* rows) {
    if (steps_ != nullptr) {
      const int64_t anchor = round_down(keys.begin, kSteps);
      keys.end = std::min(keys.end, anchor + kSteps);
      const int64_t end = counted_up_to(anchor, keys.end);
      if (end > std::max(keys.begin, anchor + 1)) {  // a step of 0 would change no bit
        const int64_t floats = row_floats(pairs.size());
        if (std::exchange(anchor_, anchor) != anchor) {
          std::fill_n(room_, pairs.size() % kWidestVector == 0 ? 0 : floats, 0.0F);  // stray subnormals would be slow
          compute(phases_->positions, {anchor, anchor + 1}, pairs, room_);
        }
        step_phasors(target_, {.anchor = room_,
                               .steps = steps_ + (keys.begin - anchor) * floats,
                               .out = rows,
                               .count = end - keys.begin,
                               .plane_floats = floats / 2});
        return end - keys.begin;
      }
    }
    compute(phases_->positions, keys, pairs, rows);
    return keys.size();
  }

  Target target_;
  const Phases* phases_;
  const float* steps_;
  int64_t sequence_;
  float* room_;
  int64_t anchor_ = -1;
};

}  // namespace posenc::detail
