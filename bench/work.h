#pragma once

// One function for each kind of case. It names the case, and says how to make its buffers, contenders and targets.

#include "buffers.h"
#include "contenders.h"

namespace posenc::bench {

// rotary_work.cc

struct Heads {
  int64_t tokens;
  int64_t heads;
  int64_t head_dim;
  DType type = DType::f32;
  Pairing pairing = Pairing::half;
  bool in_place = true;
  std::optional<DType> out_type = {};
  int64_t rotary_dim = 0;
  Placement placement = Placement::packed;
  bool scattered = false;  // positions in any order
};

enum class ColdInput { evicted, just_written };

Entry rotation(const Heads& shape);
Entry rotation_beside_plain_loop(const Heads& shape);
Entry cold_rotation(const Heads& shape, ColdInput input);
Entry checks_and_dispatch(const Heads& shape);
Entry misaligned_rotation(Heads shape);
Entry rotation_of_q_and_k(const Heads& q, int64_t key_heads);
Entry multi_axis_rotation(const Heads& shape);
Entry cache_write(const Heads& shape);
Entry cache_store(const Heads& shape);
Entry cache_shift(const Heads& shape);
Entry key_scores(const Heads& keys, int64_t query_heads);
Entry creation(Schedule schedule);

// attention_work.cc

struct Cache {
  int64_t keys;
  int64_t heads;
  int64_t key_heads;
  int64_t head_dim;
  DType type = DType::f16;
  Pairing pairing = Pairing::half;
  int64_t queries = 1;
  Placement placement = Placement::packed;
  bool scattered = false;  // positions in any order
};

Entry attention(const Cache& shape);
Entry attention_on_two_threads(const Cache& shape);
Entry attention_through_a_mask(const Cache& shape, int64_t run);  // one run of keys in eight is visible
Entry biased_scores(bool t5, int64_t heads, int64_t tokens);

// additive_work.cc

struct TokenRows {
  int64_t batch;
  int64_t tokens;
  int64_t width;
  DType type = DType::f32;
  Placement placement = Placement::packed;
};

enum class Phases { computed, borrowed };

Entry table(const TokenRows& shape);
Entry encoding(const TokenRows& shape, Combine combine, float dropout = 0);
Entry embedding(const TokenRows& shape);
Entry bert_input_layer(const TokenRows& shape);
Entry input_layer_beside_plain_loop(cases::Verb verb, const TokenRows& shape, Phases phases);  // encode or embed
Entry misaligned_rows(cases::Verb verb, TokenRows shape);  // sinusoid_table, encode or embed
Entry table_shift(const TokenRows& shape);
Entry location(const TokenRows& shape, int64_t limit);

// Adds posenc on two threads, and with its default choice of threads.
inline Entry with_threads(Entry entry) {
  entry.make = [make = entry.make] {
    Contest contest = make();
    add_threads(contest);
    return contest;
  };
  return entry;
}

}  // namespace posenc::bench
