#pragma once

#include <cstdint>
#include <optional>

#include "posenc/bias.h"
#include "posenc/rotary.h"

namespace posenc {

inline constexpr int64_t kMaxValueChannels = 1024;

// A key's score is soft_cap(scale * query . key) + bias + mask.
struct AttendOptions {
  // By default softmax_factor / sqrt(head_dim), or 1 with a T5Bias. Gemma 2 and absorbed MLA need their own.
  std::optional<float> scale = {};
  std::optional<QueryScale> query_scale = {};  // multiplies the scale; by default a Rotary's
  // A query sees no key at a later position. By default true, unless a T5Bias is bidirectional. Where positions have
  // several axes, the cache's order counts in their place, and the queries are the last of `lengths` keys.
  std::optional<bool> causal = {};
  int64_t window = 0;  // a query sees only keys fewer than this many positions away; 0: all
  View lengths = {};   // [batch], integers: the keys in use. The others and their positions may hold anything.
  // [batch, queries, heads, keys], [queries, heads, keys] or [keys]; all but the last may be 1. -infinity hides a key.
  View mask = {};
  float soft_cap = 0;  // c * tanh(x / c); 0: none
  View sinks = {};     // [heads]: one more score in each softmax, with no value
  // Bytes that let threads split the keys: int8, at least attend_workspace_bytes(). They may hold anything. All the
  // parts of a call get the same workspace, and one call uses it at a time.
  MutableView workspace = {};
  Threads threads = {};
};

namespace detail {

// The first argument of attend(), borrowed for one call.
struct AttendArgument {
  AttendArgument(const Rotary& computed) : rotation(computed) {}
  AttendArgument(const CosSinTable& borrowed) : rotation(borrowed) {}
  AttendArgument(const RotaryEncoding& either) : rotation(either) {}
  AttendArgument(const RelativeBias& relative) : bias(&relative) {}
  AttendArgument(std::nullopt_t /*none*/) {}

  std::optional<RotaryArgument> rotation;
  const RelativeBias* bias = nullptr;
};

}  // namespace detail

// out = softmax(scores) . values, for a few queries over a cache. Neither queries nor keys hold a position until this
// call applies the encoding. A query that sees no key gives zeros. The batch may be left out of each:
//   queries  [batch, queries, heads, head_dim]
//   keys     [batch, keys, key heads, head_dim]     head h reads key head h / (heads / key heads)
//   values   [batch, keys, key heads, value_dim]    keys and values may be q8_0 or q4_0
//   out      [batch, queries, heads, value_dim]
POSENC_API Status attend(detail::AttendArgument encoding, const Positions& query_positions,
                         const Positions& key_positions, const View& queries, const View& keys, const View& values,
                         const MutableView& out, const AttendOptions& options = {}) noexcept;

// For a call with this output and up to this many keys. Only the shape of `out` counts. It is -1 if attend()
// takes no such call.
POSENC_API int64_t attend_workspace_bytes(const View& out, int64_t keys) noexcept;

}  // namespace posenc
