#pragma once

// The phasors of rotate(), shift() and scores(), made a few tokens at a time.

#include "ops/common/learned.h"
#include "ops/common/phases.h"
#include "ops/common/tiles.h"

namespace posenc::detail {

// How the phasors of a call are made and laid out.
struct PhasorForm {
  bool spread;  // else planes
  bool inverse;
  bool same_for_all_sequences;
  bool same_for_all_tokens;

  static PhasorForm of(const Series& positions, bool spread = false, bool inverse = false,
                       bool learned_per_token = false) {
    return {.spread = spread,
            .inverse = inverse,
            .same_for_all_sequences = positions.shared_by_batch() && !learned_per_token,
            .same_for_all_tokens = positions.is_constant() && !learned_per_token};
  }

  int64_t floats(int64_t pairs) const { return spread ? 2 * pairs : pairs; }  // of the cosines, or of the sines
  int64_t plane_floats(int64_t pairs) const { return whole_lines(floats(pairs)); }

  // The tokens that stand for these.
  Tokens distinct(Tokens tokens) const {
    if (same_for_all_tokens) return {0, 0, 1};
    return {same_for_all_sequences ? 0 : tokens.sequence, tokens.first, tokens.count};
  }

  // Each token has a plane of cosines, then one of sines.
  PhasorRows rows(const float* first, int64_t pairs) const {
    const int64_t plane = plane_floats(pairs);
    return {.cos = first, .sin = first + plane, .stride_floats = same_for_all_tokens ? 0 : 2 * plane};
  }

  // Fills rows that have room for `room` pairs.
  void fill(Target target, const PhaseSource& source, Tokens tokens, Range pairs, int64_t room, float scale,
            float* first) const {
    const int64_t plane = plane_floats(room);
    fill_phasors(target, {.source = source,
                          .tokens = tokens,
                          .pairs = pairs,
                          .layout = spread ? PhasorLayout::spread : PhasorLayout::planes,
                          .cos = first,
                          .sin = first + plane,
                          .stride_floats = 2 * plane,
                          .scale = scale,
                          .inverse = inverse});
  }
};

template <int64_t kFloats>
class ComputedPhasors {
 public:
  static_assert(kFloats >= 4 * kWindowPairs);
  static constexpr int64_t kMostTokens = kFloats / 64;  // as many as there are of a head of 64

  // `learned` and `ids`, which picks its rows, may be null.
  ComputedPhasors(Target target, const Phases& phases, int64_t pairs, PhasorForm form, const Learned* learned = nullptr,
                  const Series* ids = nullptr)
      : target_(target), phases_(phases), pairs_(pairs), form_(form), learned_(learned), ids_(ids) {}

  int64_t window_pairs() const { return std::min(pairs_, kWindowPairs); }
  static int64_t most_tokens(PhasorForm form, int64_t pairs) {
    return rows_per_tile(2 * form.plane_floats(std::min(pairs, kWindowPairs)), kFloats, kMostTokens);
  }

  // The window that holds `pair`, for at most most_tokens() tokens.
  float* window(Tokens tokens, int64_t pair, float scale) {
    const Tokens distinct = form_.distinct(tokens);
    const int64_t first = round_down(pair, kWindowPairs);
    return cache_.get({distinct, first, scale}, [&](float* floats) {
      PhaseSource source = phases_.source();
      int64_t ids[kMostTokens];
      LearnedRows learned;
      if (learned_ != nullptr) {
        if (ids_ != nullptr) ids_->copy(distinct.sequence, distinct.first, distinct.count, ids);
        learned = learned_->rows(ids_ ? ids : nullptr);
        source.learned = &learned;
      }
      form_.fill(target_, source, distinct, {first, std::min(first + kWindowPairs, pairs_)}, window_pairs(), scale,
                 floats);
    });
  }

  // The rows of a window, from `pair` on.
  PhasorRows rows(const float* window, int64_t pair) const {
    return form_.rows(window + form_.floats(pair & (kWindowPairs - 1)), window_pairs());
  }

 private:
  Target target_;
  const Phases& phases_;
  int64_t pairs_;
  PhasorForm form_;
  const Learned* learned_;
  const Series* ids_;
  PhasorCache<kFloats> cache_;
};

}  // namespace posenc::detail
