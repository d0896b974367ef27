#pragma once

// Builds the contest for each kind of work: its buffers, posenc's call, the floor and the peers.

#include "contest.h"

namespace posenc::bench {

enum class Placement { packed, misaligned, padded, heads_first };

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

struct TokenRows {
  int64_t batch;
  int64_t tokens;
  int64_t width;
  DType type = DType::f32;
  Placement placement = Placement::packed;
};

Contest rotation(const Heads& shape);
Contest rotation_of_q_and_k(const Heads& q, int64_t key_heads);
Contest multi_axis_rotation(const Heads& shape);
Contest cache_write(const Heads& shape);
Contest cache_shift(const Heads& shape);
Contest key_scores(const Heads& keys, int64_t query_heads);
Contest creation(Schedule schedule);

Contest table(const TokenRows& shape);
Contest encoding(const TokenRows& shape, Combine combine, float dropout = 0);
Contest embedding(const TokenRows& shape, bool as_bert = false);
Contest table_shift(const TokenRows& shape);
Contest location(const TokenRows& shape, int64_t limit);

// Adds posenc on two threads, and with its default choice of threads.
Contest with_threads(Contest contest);

}  // namespace posenc::bench
