#include "adapters/ggml/attention.h"

#include <bit>
#include <functional>

#include "ops/attention/team.h"
#include "ops/common/bias.h"

namespace posenc::ggml {
namespace {

// A flash attention node's parameters.
struct Parameters {
  float scale;
  float max_bias;  // of ALiBi, whose slopes multiply the mask
  float soft_cap;
  int32_t precision;
  int32_t most_visible_keys;  // only a hint
  int32_t unused[11];
};

enum AttentionSource { kQueries, kKeys, kValues, kMask, kSinks, kListedRows, kAttentionSources };  // in ggml's order

constexpr int64_t kMostAlibiHeads = 256;  // their slopes are on the stack; BLOOM has 112

// From 64 queries on, ggml multiplies an f16 or f32 cache in tiles. posenc beats those where heads share their keys and
// their mask.
bool ggml_is_as_fast(const View& queries, const View& keys, const View& values, bool alibi) {
  const bool tiled =
      queries.shape[1] >= 64 && keys.type == values.type && (keys.type == DType::f16 || keys.type == DType::f32);
  return tiled && (alibi || queries.shape[2] == keys.shape[2]);
}

// Whether a query sees the last key that the one before it sees, as the next token of a sequence does.
bool continues(const View& mask, int64_t query) {
  const auto* own = static_cast<const f16*>(mask.data) + query * mask.strides[1];
  const f16* before = own - mask.strides[1];
  int64_t key = mask.shape[3] - 1;
  while (key > 0 && before[key].bits == detail::kHiddenKey.bits) --key;
  return own[key].bits != detail::kHiddenKey.bits;
}

// Queries that go together are scored with every key that one of them sees. Where sequences share a cache and each has
// one query, that would be mostly waste. Three samples tell.
bool has_unrelated_queries(const View& mask) {
  const int64_t queries = mask.shape[1];
  if (mask.rank != 4 || mask.type != DType::f16 || queries < 2 || mask.shape[3] == 0) return false;
  return continues(mask, 1) + continues(mask, (queries + 1) / 2) + continues(mask, queries - 1) < 2;
}

void make_each_query_a_sequence(detail::TeamAttention& call) {
  for (View* each : std::initializer_list<View*>{&call.queries, &call.out, &call.options.mask}) {
    std::swap(each->shape[0], each->shape[1]);
    std::swap(each->strides[0], each->strides[1]);
  }
  call.listed.sequence_stride = 0;
}

}  // namespace

bool compute_attention(const Node& node, const detail::Team& team) {
  const auto p = std::bit_cast<Parameters>(node.parameters);
  if (!node.has_no_source_from(kAttentionSources) || !std::ranges::all_of(p.unused, std::logical_not())) return false;
  detail::TeamAttention call{.queries = heads_first(view_of(*node.sources[kQueries])),
                             .keys = heads_first(view_of(*node.sources[kKeys])),
                             .values = heads_first(view_of(*node.sources[kValues])),
                             .out = view_of(node),
                             .options = {.scale = p.scale, .causal = false, .soft_cap = p.soft_cap}};
  if (ggml_is_as_fast(call.queries, call.keys, call.values, p.max_bias > 0)) return false;
  const int64_t heads = call.queries.shape[2];
  if (const Node* sinks = node.sources[kSinks]) {
    if (sinks->type != Type::f32) return false;
    call.options.sinks = view(static_cast<const float*>(sinks->data), {sinks->sizes[0]});
  }
  if (const Node* rows = node.sources[kListedRows]) {
    if (rows->type != Type::i32 || rows->sizes[1] != call.queries.shape[0]) return false;
    call.listed = {.data = static_cast<const uint32_t*>(rows->data),
                   .sequence_stride = static_cast<int64_t>(rows->stride_bytes[1] / sizeof(uint32_t)),
                   .columns = rows->sizes[0]};
  }
  if (node.sources[kMask] != nullptr) {
    View& mask = call.options.mask;
    mask = heads_first(view_of(*node.sources[kMask]));
    if (mask.shape[1] < call.queries.shape[1]) return false;
    mask.shape[1] = call.queries.shape[1];  // it may have more rows, as padding
    if (call.queries.shape[0] == 1 && call.keys.shape[0] == 1 && has_unrelated_queries(mask))
      make_each_query_a_sequence(call);
  }
  for (View* cache : {&call.keys, &call.values}) {
    if (cache->shape[0] == 1) {  // the sequences share it
      cache->shape[0] = call.queries.shape[0];
      cache->strides[0] = 0;
    }
  }
  float slopes[kMostAlibiHeads];
  if (p.max_bias > 0) {
    if (heads > kMostAlibiHeads) return false;
    for (int64_t head = 0; head < heads; ++head)
      slopes[head] = static_cast<float>(detail::alibi_slope({.heads = heads, .max_bias = p.max_bias}, head));
    call.mask_factors = slopes;
  }
  return attend_as_team(team, call);
}

}  // namespace posenc::ggml
