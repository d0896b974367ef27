#include "ops/common/key_scorer.h"

#include <bit>
#include <cmath>

#include "ops/common/memory.h"

namespace posenc::detail {
namespace {

constexpr int64_t kMostStagedFloats = 2 * kWindowPairs;  // for a row; any one piece fits

// A piece of the head, as the keys hold it. A de-interleaving rotation has moved the queries' channels.
struct ScoredPiece {
  HeadPiece of_keys;
  HeadPiece of_rotated_queries;
  Range pairs;
};

template <class Visit>
void for_each_piece(const HeadLayout& head, const Visit& visit) {
  head.for_each_piece<kWindowPairs>([&](const Piece& piece) {
    const HeadPiece half{
        .channels = Channels::half, .first_channel = piece.half_channel, .size = piece.pairs, .partner = piece.partner};
    const HeadPiece adjacent{
        .channels = Channels::adjacent, .first_channel = piece.adjacent_channel, .size = piece.pairs, .partner = 0};
    visit(ScoredPiece{.of_keys = head.pairing == Pairing::half ? half : adjacent,
                      .of_rotated_queries = head.pairing == Pairing::adjacent ? adjacent : half,
                      .pairs = {piece.first_pair, piece.first_pair + piece.pairs}});
  });
  for (int64_t c = head.unrotated.begin; c < head.unrotated.end; c += kMostStagedFloats) {
    const HeadPiece unpaired{.channels = Channels::unpaired,
                             .first_channel = c,
                             .size = std::min(kMostStagedFloats, head.unrotated.end - c),
                             .partner = 0};
    visit(ScoredPiece{.of_keys = unpaired, .of_rotated_queries = unpaired, .pairs = {0, 0}});
  }
}

int64_t floats_of_whole_row(const HeadLayout& head) {
  int64_t floats = 0;
  for_each_piece(head, [&](const ScoredPiece& piece) { floats += StagedQueries::floats_for(piece.of_keys); });
  return floats;
}

}  // namespace

bool read_queries_and_keys(Status& status, const View& queries, const View& keys, const Threads& threads,
                           QueriesAndKeys& call) {
  const Tensor& q = call.queries;
  const Tensor& k = call.keys;
  return read_target(status, call.target) && check_threads(status, threads) &&
         read(status, "queries", queries, kHeads, call.queries) &&
         read(status, "keys", keys, kCachedHeads, call.keys) && has_size(status, k, 0, "sequences", q.shape[0]) &&
         has_width(status, q, k.width()) &&
         require(status, call.rows() <= INT32_MAX, "the number of queries times their heads", call.rows(),
                 "below 2^31") &&
         require(status, k.shape[2] == 0 ? q.shape[2] == 0 : q.shape[2] % k.shape[2] == 0, "the number of query heads",
                 q.shape[2], "a multiple of the number of key heads");
}

void Panel::become_first(const QueriesAndKeys& call, Range remaining, int64_t most_rows) {
  // The size of the fewest parts, as equal as can be, that have at most `most` each.
  const auto even_cut = [](int64_t count, int64_t most) { return ceil_div(count, ceil_div(count, most)); };
  const int64_t group = call.group();
  const int64_t per_head = call.rows_per_key_head();
  const int64_t key_head = remaining.begin / per_head;
  const int64_t within = remaining.begin % per_head;
  const bool whole_heads = within == 0 && per_head <= std::min(most_rows, remaining.size());
  const int64_t count = whole_heads ? even_cut(remaining.size() / per_head, most_rows / per_head) : 1;
  const int64_t size =
      whole_heads ? count * per_head : even_cut(std::min(remaining.size(), per_head - within), most_rows);
  rows = {remaining.begin, remaining.begin + size};
  key_heads = {key_head, key_head + count};
  int64_t first_head = key_head * group;
  int64_t query = within / group;
  for (int64_t r = 0, member = within % group; r < size; ++r) {
    heads[r] = static_cast<int32_t>(first_head + member);
    queries[r] = static_cast<int32_t>(query);
    if (++member == group) member = 0, ++query;
    if (query == call.queries.shape[1]) query = 0, first_head += group;
  }
}

int64_t KeyScorer::most_rows(const HeadLayout& head, int64_t other_floats) {
  const int64_t per_row = kTileKeys + std::min(floats_of_whole_row(head), kMostStagedFloats) + other_floats;
  // An anchor's and three keys'. A fourth key would be a little faster, but reading in strides is much slower.
  const int64_t phasors = kMostKeysAtOnce * KeyPhasors::row_floats(head.pairs);
  return std::clamp<int64_t>((kPanelFloats - phasors) / per_row, 1, kPanelRows);  // the widest have fewer keys at once
}

KeyScorer::KeyScorer(const QueriesAndKeys& call, const QueryTransform* transform)
    : call_(call),
      transform_(transform),
      floats_per_row_(std::min(floats_of_whole_row(call.head), kMostStagedFloats)),
      stays_staged_(floats_of_whole_row(call.head) == floats_per_row_) {
  const int64_t stride = call.keys.stride_bytes[1];
  // Keys go a few at a time, and memory idles between tiles. Twice this gains nothing, and half loses up to a tenth.
  constexpr int64_t kBytes = 4 * kLookaheadBytes;
  lookahead_bytes_ = stride == 0 ? 0 : std::max(kMostKeysAtOnce, kBytes / stride) * stride;
}

TileRow* KeyScorer::begin(const Panel& panel, std::span<float> room) {
  panel_ = &panel;
  scores_ = reinterpret_cast<TileRow*>(room.data());
  staged_ = room.data() + panel.size() * kTileKeys;
  const std::span<float> rest = room.subspan(static_cast<size_t>(panel.size() * (kTileKeys + floats_per_row_)));
  phasors_.emplace(call_.target, call_.phases, stays_staged_ ? call_.steps : nullptr, panel.sequence, rest.data());
  const int64_t per_key = KeyPhasors::row_floats(call_.head.pairs);
  // More phasors than a tile would push the queries out of the first cache.
  keys_per_fill_ =
      per_key == 0 ? kTileKeys : std::max(round_down(kTileFloats / per_key, kMostKeysAtOnce), kMostKeysAtOnce);
  if (const int64_t fit = per_key == 0 ? kTileKeys : std::ssize(rest) / per_key - 1; fit < keys_per_fill_)
    keys_per_fill_ = fit < kMostKeysAtOnce ? fit : round_down(fit, kMostKeysAtOnce);
  if (stays_staged_) stage([&](const auto& visit) { for_each_piece(call_.head, visit); }, {0, call_.head.pairs});
  return scores_;
}

void KeyScorer::score(int64_t first_key, KeySet visible) {
  const auto all_pieces = [&](const auto& visit) { for_each_piece(call_.head, visit); };
  if (stays_staged_) return score(all_pieces, {0, call_.head.pairs}, first_key, visible, /*adds=*/false);
  bool adds = false;
  all_pieces([&](const ScoredPiece& piece) {
    const auto alone = [&](const auto& visit) { visit(piece); };
    stage(alone, piece.pairs);
    score(alone, piece.pairs, first_key, visible, std::exchange(adds, true));
  });
}

// In both of these, pieces(visit) visits pieces whose pairs are within `pairs`.

template <class Pieces>
void KeyScorer::stage(const Pieces& pieces, Range pairs) {
  const Panel& panel = *panel_;
  panel.for_each_run([&](Range rows) {
    const int64_t query = panel.queries[rows.begin];
    const PhasorRows phasors = transform_ ? phasors_->of_query(transform_->positions, query, pairs) : PhasorRows{};
    const float scale = transform_ ? transform_->scale_at(panel.sequence, query) : 1;
    float* staged = staged_;
    pieces([&](const ScoredPiece& piece) {
      const bool turns = phasors.cos != nullptr && piece.pairs.size() > 0;
      stage_queries(call_.target, {.queries = call_.queries.rows(panel.sequence, query, panel.heads[rows.begin]),
                                   .count = rows.size(),
                                   .piece = transform_ != nullptr ? piece.of_keys : piece.of_rotated_queries,
                                   .phasors = turns ? phasors.from(0, piece.pairs.begin - pairs.begin) : PhasorRows{},
                                   .scale = scale,
                                   .staged = {.floats = staged,
                                              .key_heads = panel.key_heads.size(),
                                              .rows_per_head = panel.rows_per_key_head()},
                                   .first_row = rows.begin});
      staged += panel.size() * StagedQueries::floats_for(piece.of_keys);
    });
  });
}

// The phasors of a few keys at a time serve all of the panel's heads.
template <class Pieces>
void KeyScorer::score(const Pieces& pieces, Range pairs, int64_t first_key, KeySet visible, bool adds) {
  const Panel& panel = *panel_;
  const int64_t group = panel.rows_per_key_head();
  const int64_t period = period_of(visible);
  const bool in_order = period == 1 && panel.lies_in_order(call_.keys);
  while (visible != 0) {
    KeySet later = visible;
    for (int64_t k = 0; k < keys_per_fill_ && later != 0; ++k) later &= later - 1;
    const KeySet some = visible ^ later;  // the first keys_per_fill_ of them
    visible = later;
    const PhasorRows phasors = phasors_->of_keys(first_key, some, pairs);
    float* staged = staged_;
    pieces([&](const ScoredPiece& piece) {
      score_keys(call_.target,
                 {.queries = {.floats = staged, .key_heads = panel.key_heads.size(), .rows_per_head = group},
                  .keys = call_.keys.rows(panel.sequence, first_key, panel.key_heads.begin, 1),
                  .head_stride_bytes = call_.keys.stride_bytes[2],
                  .visible = some,
                  .piece = piece.of_keys,
                  .phasors = piece.pairs.size() > 0 ? phasors.from(0, piece.pairs.begin - pairs.begin) : PhasorRows{},
                  .scores = scores_,
                  .adds = adds || staged != staged_,
                  .lookahead_bytes = period * lookahead_bytes_,
                  .later_in_order = in_order});
      staged += panel.size() * StagedQueries::floats_for(piece.of_keys);
    });
  }
}

}  // namespace posenc::detail
