#include "posenc/scores.h"

#include <cmath>

#include "core/split.h"
#include "kernels/scores.h"
#include "ops/common/computed_phasors.h"

namespace posenc {
namespace detail {
namespace {

struct ScoresCall {
  Target target = 0;
  HeadLayout head;
  Phases phases;
  Tensor queries;
  Tensor keys;
  Tensor out;
  float scale = 1;
};

// Takes the keys a tile of phasors at a time, so that every head and every query shares those phases.
class ScoresWalk {
 public:
  explicit ScoresWalk(const ScoresCall& call)
      : call_(call),
        group_(call.queries.shape[2] / call.keys.shape[2]),
        phasors_(call.target, call.phases, call.head.pairs, PhasorForm::of(call.phases.positions)) {}

  void run(const Share& share) {
    constexpr int64_t kWidestVector = 16;  // the kernel writes scores a vector at a time
    const int64_t most = Phasors::most_tokens(PhasorForm::of(call_.phases.positions), call_.head.pairs);
    const int64_t step = most >= kWidestVector ? most / kWidestVector * kWidestVector : most;
    const int64_t queries = call_.queries.shape[1] * group_;  // of one key head
    const Tensor& keys = call_.keys;
    for (int64_t t = share.tokens.begin; t < share.tokens.end; t += step) {
      for (int64_t b = share.sequences.begin; b < share.sequences.end; ++b) {
        const Tokens tokens{b, t, std::min(step, share.tokens.end - t)};
        for (int64_t head = share.heads.begin; head < share.heads.end; ++head) {
          const int64_t next_block = step * keys.stride_bytes[1] - (head - share.heads.begin) * keys.stride_bytes[2];
          const int64_t lookahead = head + 1 < share.heads.end ? keys.stride_bytes[2] : next_block;
          for (int64_t q = 0; q < queries; q += kQueriesAtOnce)
            score(tokens, head, {q, std::min(q + kQueriesAtOnce, queries)}, lookahead);
        }
      }
    }
  }

 private:
  void score(Tokens tokens, int64_t key_head, Range queries, int64_t lookahead) {
    const HeadLayout& pairs = call_.head;
    int64_t query_offsets[kQueriesAtOnce];
    int64_t out_offsets[kQueriesAtOnce];
    int64_t token = queries.begin / group_;
    int64_t head = queries.begin % group_;
    for (int64_t q = 0; q < queries.size(); ++q) {
      query_offsets[q] = token * call_.queries.stride_bytes[1] + head * call_.queries.stride_bytes[2];
      out_offsets[q] = token * call_.out.stride_bytes[1] + head * call_.out.stride_bytes[2];
      if (++head == group_) head = 0, ++token;
    }
    const int64_t b = tokens.sequence;
    const auto at_offsets = [](const Rows& first, const int64_t* bytes) {
      return Rows{.data = first.data, .stride_bytes = 1, .type = first.type, .index = bytes};
    };
    const Rows query_rows = at_offsets(call_.queries.rows(b, 0, key_head * group_), query_offsets);
    const Rows out_rows = at_offsets(call_.out.rows(b, 0, key_head * group_).from(tokens.first), out_offsets);
    const Rows key_rows = call_.keys.rows(b, tokens.first, key_head, 1);

    // Each piece adds to the sums of those before it, and the last one writes the output.
    const Rows sums = Rows::of(sums_, Phasors::kMostTokens);
    Rows carry;
    int64_t channels_left = call_.keys.width();
    const auto add = [&](Channels of_queries, int64_t query_channel, Channels of_keys, int64_t key_channel,
                         int64_t size, int64_t partner, PhasorRows phasors) {
      channels_left -= of_keys == Channels::unpaired ? size : 2 * size;
      const bool last = channels_left == 0;
      score_keys(call_.target, {.queries = query_rows.from(query_channel),
                                .keys = key_rows.from(key_channel),
                                .carry = carry,
                                .scores = last ? out_rows : sums,
                                .query_count = queries.size(),
                                .key_count = tokens.count,
                                .size = size,
                                .query_channels = of_queries,
                                .key_channels = of_keys,
                                .partner = partner,
                                .phasors = phasors,
                                .scale = last ? call_.scale : 1,
                                .lookahead_bytes = lookahead});
      carry = sums;
    };
    const bool half_queries = pairs.pairing != Pairing::adjacent;
    const bool half_keys = pairs.pairing == Pairing::half;
    pairs.for_each_piece<kScoredPairsAtOnce>([&](const Piece& piece) {
      add(half_queries ? Channels::half : Channels::adjacent,
          half_queries ? piece.half_channel : piece.adjacent_channel, half_keys ? Channels::half : Channels::adjacent,
          half_keys ? piece.half_channel : piece.adjacent_channel, piece.pairs, piece.partner,
          phasors_.rows(phasors_.window(tokens, piece.first_pair, static_cast<float>(call_.phases.magnitude)),
                        piece.first_pair));
    });
    for (int64_t c = pairs.unrotated.begin; c < pairs.unrotated.end; c += kScoredPairsAtOnce) {
      add(Channels::unpaired, c, Channels::unpaired, c, std::min(kScoredPairsAtOnce, pairs.unrotated.end - c), 0, {});
    }
  }

  using Phasors = ComputedPhasors<2 * kTileFloats>;

  const ScoresCall& call_;
  int64_t group_;
  alignas(64) float sums_[kQueriesAtOnce * Phasors::kMostTokens];
  Phasors phasors_;
};

void score_share(const ScoresCall& call, const Share& share) { ScoresWalk(call).run(share); }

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
      read_encoding(status, encoding, "key_positions", key_positions, k, call.head, call.phases) &&
      apart_from_all(status, call.out, q, k) && call.phases.apart_from(status, call.out) && !call.out.empty()) {
    constexpr int64_t kQuickerThanWriting = 8;  // a score's products are, than as many f32 values would be to write
    const int64_t cost = std::max(k.payload(), call.out.payload() / kQuickerThanWriting * k.width());
    split<score_share>(options.threads,
                       {.sequences = k.shape[0], .tokens = k.shape[1], .heads = k.shape[2], .cost = cost}, call);
  }
  return status;
}

}  // namespace posenc
