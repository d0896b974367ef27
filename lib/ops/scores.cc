#include "posenc/scores.h"

#include <cmath>

#include "ops/pairs.h"

namespace posenc {
namespace detail {
namespace {

struct ScoresCall {
  Target target = 0;
  Pairs pairs;
  Tensor queries;
  Tensor keys;
  Tensor out;
  float scale = 1;
};

// Takes the keys a tile of phasors at a time, so that every head and every query shares those phases.
class Worker {
 public:
  explicit Worker(const ScoresCall& call)
      : call_(call),
        group_(call.queries.shape[2] / call.keys.shape[2]),
        tile_(call.target, call.pairs.source, call.pairs.count, false) {}

  void run(const Share& share) {
    const int64_t step = tile_.capacity() >= 16 ? tile_.capacity() / 16 * 16 : tile_.capacity();
    const int64_t queries = call_.queries.shape[1] * group_;  // of one key head
    const Tensor& keys = call_.keys;
    for (int64_t t = share.tokens.begin; t < share.tokens.end; t += step) {
      for (int64_t b = share.sequences.begin; b < share.sequences.end; ++b) {
        const Tokens tokens{b, t, std::min(step, share.tokens.end - t)};
        for (int64_t head = share.heads.begin; head < share.heads.end; ++head) {
          const int64_t next_block = step * keys.stride[1] - (head - share.heads.begin) * keys.stride[2];
          const int64_t lookahead = head + 1 < share.heads.end ? keys.stride[2] : next_block;
          for (int64_t q = 0; q < queries; q += kQueriesAtOnce)
            score(tokens, head, {q, std::min(q + kQueriesAtOnce, queries)}, lookahead);
        }
      }
    }
  }

 private:
  void score(Tokens tokens, int64_t key_head, Range queries, int64_t lookahead) {
    const Pairs& pairs = call_.pairs;
    int64_t query_offsets[kQueriesAtOnce];
    int64_t out_offsets[kQueriesAtOnce];
    int64_t token = queries.begin / group_;
    int64_t head = queries.begin % group_;
    for (int64_t q = 0; q < queries.size(); ++q) {
      query_offsets[q] = token * call_.queries.stride[1] + head * call_.queries.stride[2];
      out_offsets[q] = token * call_.out.stride[1] + head * call_.out.stride[2];
      if (++head == group_) head = 0, ++token;
    }
    const int64_t b = tokens.sequence;
    const Rows query_rows{call_.queries.rows(b, 0, key_head * group_).data, 1, call_.queries.type, false,
                          query_offsets};
    const Rows out_rows{call_.out.rows(b, 0, key_head * group_).from(tokens.first).data, 1, call_.out.type, false,
                        out_offsets};
    const Rows key_rows = call_.keys.rows(b, tokens.first, key_head, 1);

    // Each piece adds to the sums of those before it, and the last one writes the output.
    const Rows sums = Rows::of(sums_, Tile::kMostTokens);
    Rows carry;
    int64_t channels_left = call_.keys.width();
    const auto add = [&](Channels of_queries, int64_t query_channel, Channels of_keys, int64_t key_channel,
                         int64_t size, int64_t partner, Tile::Phasors phasors) {
      channels_left -= of_keys == Channels::unpaired ? size : 2 * size;
      const bool last = channels_left == 0;
      score_keys(call_.target, {query_rows.from(query_channel), key_rows.from(key_channel), carry,
                                last ? out_rows : sums, queries.size(), tokens.count, size, of_queries, of_keys,
                                partner, phasors.cos, phasors.sin, phasors.stride, last ? call_.scale : 1, lookahead});
      carry = sums;
    };
    const bool half_queries = pairs.pairing != Pairing::adjacent;
    const bool half_keys = pairs.pairing == Pairing::half;
    pairs.for_each_piece<kScoredPairsAtOnce>([&](const Piece& piece) {
      add(half_queries ? Channels::half : Channels::adjacent,
          half_queries ? piece.half_channel : piece.adjacent_channel, half_keys ? Channels::half : Channels::adjacent,
          half_keys ? piece.half_channel : piece.adjacent_channel, piece.pairs, piece.partner,
          tile_.get(tokens, piece.first_pair, static_cast<float>(pairs.magnitude)));
    });
    for (int64_t c = pairs.unrotated.begin; c < pairs.unrotated.end; c += kScoredPairsAtOnce) {
      add(Channels::unpaired, c, Channels::unpaired, c, std::min(kScoredPairsAtOnce, pairs.unrotated.end - c), 0, {});
    }
  }

  using Tile = PhasorTile<2 * kTileFloats>;

  const ScoresCall& call_;
  int64_t group_;
  alignas(64) float sums_[kQueriesAtOnce * Tile::kMostTokens];
  Tile tile_;
};

void score_share(const ScoresCall& call, const Share& share) { Worker(call).run(share); }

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
  if (read_target(status, call.target) && check_threads(status, options.threads) &&
      require(status, std::isfinite(options.scale), "scale", options.scale, "finite") &&
      read(status, "queries", queries, kHeads, call.queries) && read(status, "keys", keys, kHeads, call.keys) &&
      read(status, "out", out, {kValues, 3, 4, "[batch, queries, heads, keys] or [queries, heads, keys]"}, call.out) &&
      has_size(status, k, 0, "sequences", q.shape[0]) && has_width(status, q, k.width()) &&
      require(status, k.shape[2] == 0 ? q.shape[2] == 0 : q.shape[2] % k.shape[2] == 0, "the number of query heads",
              q.shape[2], "a multiple of the number of key heads") &&
      has_size(status, call.out, 0, "sequences", q.shape[0]) && has_size(status, call.out, 1, "queries", q.shape[1]) &&
      has_size(status, call.out, 2, "heads", q.shape[2]) && has_size(status, call.out, 3, "keys", k.shape[1]) &&
      writable(status, call.out) &&
      read_pairs(status, encoding, false, "key_positions", key_positions, k, call.pairs) &&
      apart_from_all(status, call.out, q, k) && call.pairs.apart_from(status, call.out) && !call.out.empty()) {
    const int64_t cost = std::max(k.payload(), call.out.payload() / 8 * k.width());
    split<score_share>(options.threads, {k.shape[0], k.shape[1], k.shape[2], cost}, call);
  }
  return status;
}

}  // namespace posenc
