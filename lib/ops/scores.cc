#include "posenc/scores.h"

#include "kernels/combine.h"
#include "ops/common/key_scorer.h"

namespace posenc {
namespace detail {
namespace {

struct ScoresCall : QueriesAndKeys {
  Tensor out;
  float scale;
};

// The share's heads count rows.
void score_share(const ScoresCall& call, const Share& share) {
  alignas(kLineBytes) float room[kPanelFloats];
  const int64_t most_rows = KeyScorer::most_rows(call.head, 0);
  KeyScorer scorer(call, nullptr);
  Panel panel;
  for (int64_t b = share.sequences.begin; b < share.sequences.end; ++b) {
    panel.become_each(call, b, share.heads, most_rows, [&] {
      TileRow* const scores = scorer.begin(panel, room);
      for (int64_t t = share.tokens.begin; t < share.tokens.end; t += kTileKeys) {
        const int64_t count = std::min(kTileKeys, share.tokens.end - t);
        scorer.score(t, first_keys(count));
        panel.for_each_run([&](Range rows) {
          convert_rows(call.target, Rows::of(scores[rows.begin], kTileKeys),
                       call.out.rows(b, panel.queries[rows.begin], panel.heads[rows.begin]).from(t), rows.size(), count,
                       call.scale);
        });
      }
    });
  }
}

}  // namespace
}  // namespace detail

Status scores(detail::RotaryArgument encoding, const Positions& key_positions, const View& queries, const View& keys,
              const MutableView& out, const ScoresOptions& options) noexcept {
  using namespace detail;
  Status status;
  ScoresCall call;
  call.scale = options.scale;
  const Tensor& q = call.queries;
  const Tensor& k = call.keys;
  if (require_finite(status, "scale", options.scale) &&
      read_queries_and_keys(status, queries, keys, options.threads, call) &&
      read(status, "out", out, kScores, call.out) && has_size(status, call.out, 0, "sequences", q.shape[0]) &&
      has_size(status, call.out, 1, "queries", q.shape[1]) && has_size(status, call.out, 2, "heads", q.shape[2]) &&
      has_size(status, call.out, 3, "keys", k.shape[1]) && writable(status, call.out) &&
      read_encoding(status, encoding, "key_positions", key_positions, k, call.head, call.phases) &&
      apart_from_all(status, call.out, q, k) && call.phases.apart_from(status, call.out) && !call.out.empty()) {
    split<score_share>(options.threads,
                       {.sequences = k.shape[0], .tokens = k.shape[1], .heads = call.rows(), .cost = call.cost()},
                       call);
  }
  return status;
}

}  // namespace posenc
