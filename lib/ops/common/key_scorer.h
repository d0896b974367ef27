#pragma once

// What scores() and attend() share: their checks of queries and keys, and the scores of a panel with a tile of keys.

#include <optional>
#include <span>

#include "core/split.h"
#include "kernels/scores.h"
#include "ops/common/key_phasors.h"

namespace posenc::detail {

struct QueriesAndKeys {
  Target target;
  Tensor queries;
  Tensor keys;
  HeadLayout head;
  Phases phases;                 // of the keys
  const float* steps = nullptr;  // a RotaryData's, if the verb's error bound allows them

  // A row is one head of one query. Rows count [key head][query][head of the group].
  int64_t group() const { return queries.shape[2] / keys.shape[2]; }
  int64_t rows_per_key_head() const { return queries.shape[1] * group(); }
  int64_t rows() const { return queries.shape[1] * queries.shape[2]; }

  // In bytes written, or their equal in time: the larger of reading the keys and multiplying them.
  int64_t cost() const {
    constexpr double kProductsPerByte = 2;
    const int64_t query_values = queries.payload() / size_of(queries.type);
    const double products = static_cast<double>(query_values) * static_cast<double>(keys.shape[1]);
    return std::max(keys.payload(), static_cast<int64_t>(std::min(products / kProductsPerByte, kTooManyBytes / 2)));
  }
};

// Reads all but the encoding.
bool read_queries_and_keys(Status& status, const View& queries, const View& keys, const Threads& threads,
                           QueriesAndKeys& call);

// Rows of one sequence that go through the keys together: all those of some key heads, or some of one key head's.
struct Panel {
  int64_t sequence;
  Range rows;
  Range key_heads;
  int32_t heads[kPanelRows];
  int32_t queries[kPanelRows];

  int64_t size() const { return rows.size(); }
  int64_t rows_per_key_head() const { return size() / key_heads.size(); }

  // Becomes each of the even panels that these rows are cut into, and calls visit().
  template <class Visit>
  void become_each(const QueriesAndKeys& call, int64_t of_sequence, Range all_rows, int64_t most_rows,
                   const Visit& visit) {
    sequence = of_sequence;
    for (int64_t row = all_rows.begin; row < all_rows.end; row = rows.end) {
      become_first(call, {row, all_rows.end}, most_rows);
      visit();
    }
  }
  void become_first(const QueriesAndKeys& call, Range remaining, int64_t most_rows);

  // Calls visit(rows) for each run of rows that are consecutive heads of one query.
  template <class Visit>
  void for_each_run(const Visit& visit) const {
    for (Range run{0, 0}; run.begin < size(); run.begin = run.end) {
      run.end = run.begin + 1;
      while (run.end < size() && queries[run.end] == queries[run.begin]) ++run.end;
      visit(run);
    }
  }

  // Whether the panel's heads fill a cache's tokens, or each of them has its tokens together.
  bool fills_tokens(const Tensor& cache) const {
    return cache.stride_bytes[1] == key_heads.size() * cache.row_bytes() && cache.stride_bytes[2] == cache.row_bytes();
  }
  bool lies_in_order(const Tensor& cache) const {
    return fills_tokens(cache) || cache.stride_bytes[1] == cache.row_bytes();
  }
};

// What attend() does to its queries. Those of scores() come rotated.
struct QueryTransform {
  Series positions;
  float scale;
  QueryScale by_position;

  float scale_at(int64_t sequence, int64_t query) const {
    if (by_position.beta == 0) return scale;
    const double position = std::clamp(std::floor(positions.real(sequence, query)), -0x1p62, 0x1p62);
    return static_cast<float>(scale * by_position.at(static_cast<int64_t>(position)));
  }
};

// A panel's stack: 22.5 KiB hold the queries and scores of 32 heads of 128 or 16 of 256, and the phasors of a few keys.
// With fewer heads, a cache that has a token's heads together would be read in strides, which takes half as long again.
inline constexpr int64_t kPanelFloats = 5760;

class KeyScorer {
 public:
  // In a panel whose rows each need `other_floats` of its room for something else.
  static int64_t most_rows(const HeadLayout& head, int64_t other_floats);

  // `transform` may be null.
  KeyScorer(const QueriesAndKeys& call, const QueryTransform* transform);

  // Returns where in the room the scores will be. The panel and the room must last until the next one begins.
  TileRow* begin(const Panel& panel, std::span<float> room);

  // Whether begin() is the last to read the queries.
  bool stays_staged() const { return stays_staged_; }

  // Scores the tile of keys from `first_key` on.
  void score(int64_t first_key, KeySet visible);

 private:
  template <class Pieces>
  void stage(const Pieces& pieces, Range pairs);
  template <class Pieces>
  void score(const Pieces& pieces, Range pairs, int64_t first_key, KeySet visible, bool adds);

  const QueriesAndKeys& call_;
  const QueryTransform* transform_;
  int64_t floats_per_row_;
  bool stays_staged_;  // else the head is so wide that each piece is staged again for each tile
  int64_t lookahead_bytes_;

  const Panel* panel_ = nullptr;
  TileRow* scores_ = nullptr;
  float* staged_ = nullptr;
  std::optional<KeyPhasors> phasors_;
  int64_t keys_per_fill_ = 0;
};

}  // namespace posenc::detail
