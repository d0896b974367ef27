#pragma once

#include "support.h"

namespace posenc::test {

struct AttentionShape {
  int64_t keys;
  int64_t heads;
  int64_t key_heads;
  int64_t head_dim;
  DType type = DType::f16;
  int64_t queries = 1;
  int64_t batch = 1;
};

// Rotary attention for the newest tokens of a cache.
inline Spoiled attention(const AttentionShape& s) {
  Spoiled call{{.verb = Verb::attend,
                .rotary = make({.head_dim = s.head_dim}),
                .query_positions = Positions::starting_at(s.keys - s.queries)}};
  const Dims queries{s.batch, s.queries, s.heads, s.head_dim};
  const Dims cache{s.batch, s.keys, s.key_heads, s.head_dim};
  call.first = {random_values(call.memory, DType::f32, queries, 1), call.memory.allocate(DType::f32, queries)};
  call.second.in = random_values(call.memory, s.type, cache, 2);
  call.values = random_values(call.memory, s.type, cache, 3);
  return call;
}

inline Values result_of(const Call& call, Threads threads = {}) {
  succeeds(call.run(threads));
  return read(call.first.out);
}

}  // namespace posenc::test
