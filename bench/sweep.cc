// Seeded shapes that nobody tuned for.

#include <algorithm>

#include "cases/dice.h"
#include "work.h"

namespace posenc::bench {
namespace {

using cases::Dice;

int64_t spread(Dice& dice, int64_t most) {
  return static_cast<int64_t>(std::exp(dice.real(0, std::log(static_cast<double>(most) + 1))));
}
DType draw_type(Dice& dice) { return dice.pick({DType::f32, DType::f32, DType::f16, DType::f16, DType::bf16}); }

// Most buffers are at most 64 MiB, and a few reach 1 GiB.
int64_t draw_tokens(Dice& dice, int64_t values_per_token) {
  const int64_t budget = dice.one_in(20) ? int64_t{1} << 28 : int64_t{1} << 24;
  return spread(dice, std::clamp<int64_t>(budget / values_per_token, 1, 100000));
}

Heads draw_heads(Dice& dice) {
  Heads s{.tokens = 0,
          .heads = spread(dice, 128),
          .head_dim = dice.pick({40, 64, 72, 80, 96, 128, 192, 256}),
          .type = draw_type(dice),
          .pairing = dice.pick({Pairing::half, Pairing::adjacent}),
          .in_place = !dice.one_in(3)};
  s.tokens = draw_tokens(dice, s.heads * s.head_dim);
  if (const DType type = draw_type(dice); !s.in_place && type != s.type && dice.one_in(2)) s.out_type = type;
  if (dice.one_in(4)) s.rotary_dim = s.head_dim / dice.pick({4, 8}) * 2;
  s.placement = dice.one_in(2) ? Placement::packed : static_cast<Placement>(dice.between(1, 3));
  s.scattered = dice.one_in(3);
  return s;
}

TokenRows draw_rows(Dice& dice) {
  TokenRows s{.batch = spread(dice, 32),
              .tokens = 0,
              .width = dice.pick({63, 100, 256, 384, 777, 1280, 4096}),
              .type = draw_type(dice),
              .placement = static_cast<Placement>(dice.between(0, 2))};
  s.tokens = draw_tokens(dice, s.batch * s.width);
  return s;
}

Cache draw_cache(Dice& dice) {
  Cache s{.keys = 0,
          .heads = dice.pick({1, 2, 3, 4, 5, 6, 8}),
          .key_heads = spread(dice, 16),
          .head_dim = dice.pick({64, 80, 96, 128, 192, 256}),
          .type = dice.pick({DType::f16, DType::f16, DType::bf16, DType::q8_0, DType::q4_0}),
          .pairing = dice.pick({Pairing::half, Pairing::adjacent}),
          .queries = dice.pick({1, 1, 1, 1, 3, 12}),
          .placement = dice.pick(
              {Placement::packed, Placement::packed, Placement::misaligned, Placement::padded, Placement::heads_first}),
          .scattered = dice.one_in(5)};
  s.heads *= s.key_heads;
  s.keys = 32 * spread(dice, 500) + dice.pick({0, 13});
  if (s.head_dim % block_size(s.type) != 0) s.type = DType::f16;
  return s;
}

Entry draw_store_or_bias(Dice& dice) {
  if (dice.one_in(3)) {
    const bool t5 = dice.one_in(2);
    const int64_t heads = spread(dice, 32);
    return biased_scores(t5, heads, spread(dice, 700));
  }
  Heads s{.tokens = 0,
          .heads = spread(dice, 32),
          .head_dim = dice.pick({64, 96, 128, 192, 256}),
          .out_type = dice.pick({DType::f16, DType::bf16, DType::q8_0, DType::q4_0})};
  s.tokens = draw_tokens(dice, s.heads * s.head_dim);
  return cache_store(s);
}

Entry draw_entry(Dice& dice) {
  if (dice.one_in(4)) return attention(draw_cache(dice));
  Heads heads = draw_heads(dice);
  TokenRows rows = draw_rows(dice);
  const int64_t kind = dice.between(0, 19);
  if (kind < 9) return rotation(heads);
  if (kind < 11) return encoding(rows, static_cast<Combine>(dice.between(0, 3)));
  if (kind < 13) return kind == 12 ? bert_input_layer(rows) : embedding(rows);
  rows.batch = 1;
  if (kind == 13) return table(rows);
  rows.width += rows.width % 2;
  if (kind == 14) return dice.one_in(2) ? table_shift(rows) : location(rows, 30000);
  heads.in_place = true;
  heads.out_type.reset();
  if (kind == 15) return dice.one_in(2) ? cache_shift(heads) : rotation_of_q_and_k(heads, (heads.heads + 3) / 4);
  Heads packed{.tokens = heads.tokens, .heads = heads.heads, .head_dim = heads.head_dim};
  if (kind == 17) return cache_write(packed);
  packed.type = heads.type;
  if (kind == 16) return multi_axis_rotation(packed);
  heads.type = DType::f16;
  heads.heads = std::min<int64_t>(heads.heads, 32);
  return key_scores(heads, heads.heads * dice.pick({1, 2, 4, 7}));
}

}  // namespace

std::vector<Entry> sweep_entries(uint64_t seed, int count) {
  std::vector<Entry> entries;
  entries.reserve(static_cast<size_t>(count));
  for (int i = 0; i < count; ++i) {
    Dice dice(seed << 20 | static_cast<uint64_t>(i));
    const Entry entry = i % 10 == 9 ? draw_store_or_bias(dice) : draw_entry(dice);
    entries.push_back(i % 4 == 0 ? with_threads(entry) : entry);
  }
  return entries;
}

}  // namespace posenc::bench
