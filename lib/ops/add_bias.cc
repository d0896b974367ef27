#include "core/overlap.h"
#include "core/split.h"
#include "ops/common/bias.h"
#include "ops/common/memory.h"
#include "ops/common/tiles.h"

namespace posenc {
namespace detail {
namespace {

struct BiasCall {
  Target target;
  BiasTable table;
  Series query_positions;
  Series key_positions;
  Tensor in;
  Tensor out;
};

// A job is a few rows along whichever of queries and heads lie closer in memory.
void add_to_share(const BiasCall& call, const Share& share) {
  constexpr int64_t kMostKeys = kTileFloats;
  const Tensor& out = call.out;
  const bool along_queries = out.shape[2] == 1 || (out.shape[1] > 1 && out.stride_bytes[1] < out.stride_bytes[2]);
  const Range inner = along_queries ? share.tokens : share.heads;
  const Range outer = along_queries ? share.heads : share.tokens;
  int32_t heads[kMaxTileRows];
  int32_t query_positions[kMaxTileRows];
  BiasKeys<kMostKeys> keys;
  BiasJob job{.x = {}, .out = {}, .count = 0, .table = call.table, .heads = heads, .query_positions = query_positions};
  for (int64_t b = share.sequences.begin; b < share.sequences.end; ++b) {
    for (int64_t key = 0; key < out.width(); key += kMostKeys) {
      keys.set(call.key_positions, {b, key, std::min(kMostKeys, out.width() - key)}, job);
      for (int64_t o = outer.begin; o < outer.end; ++o) {
        for (int64_t i = inner.begin; i < inner.end; i += kMaxTileRows) {
          const int64_t query = along_queries ? i : o;
          const int64_t head = along_queries ? o : i;
          job.count = std::min(kMaxTileRows, inner.end - i);
          for (int64_t r = 0; r < job.count; ++r) {
            heads[r] = static_cast<int32_t>(along_queries ? head : head + r);
            query_positions[r] =
                static_cast<int32_t>(call.query_positions.integer(b, along_queries ? query + r : query));
          }
          job.x = call.in.rows(b, query, head, along_queries ? 1 : 2).from(key);
          job.out = out.rows(b, query, head, along_queries ? 1 : 2).from(key);
          add_bias_rows(call.target, job);
        }
      }
    }
  }
  if (out.streaming) fence_streaming_stores();
}

}  // namespace
}  // namespace detail

Status add_bias(const RelativeBias& bias, const Positions& query_positions, const Positions& key_positions,
                const View& in, const MutableView& out, const AddBiasOptions& options) noexcept {
  using namespace detail;
  Status status;
  BiasCall call;
  call.table = bias.data().table;
  const auto& [batch, queries, heads, keys] = call.in.shape;
  if (read_target(status, call.target) && check_threads(status, options.threads) &&
      read(status, "in", in, kScores, call.in) && read(status, "out", out, kScores, call.out) &&
      has_shape(status, call.out, call.in) && has_size(status, call.in, 2, "heads", bias.data().heads) &&
      writable(status, call.out) && in_place_or_apart(status, call.out, call.in) &&
      read_positions(status, "query_positions", query_positions, batch, queries, kBiasPositions,
                     call.query_positions) &&
      read_positions(status, "key_positions", key_positions, batch, keys, kBiasPositions, call.key_positions) &&
      apart_from_all(status, call.out, call.query_positions.values, call.key_positions.values)) {
    if (call.out.data != call.in.data) stream_if_large(call.out, keys);
    split<add_to_share>(options.threads,
                        {.sequences = batch, .tokens = queries, .heads = heads, .cost = call.out.payload()}, call);
  }
  return status;
}

}  // namespace posenc
