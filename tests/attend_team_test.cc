// Attention on an engine's threads, as the ggml adapter runs it.

#include "attention_support.h"
#include "ops/attention/team.h"
#include "team_support.h"

namespace posenc::test {

TEST_CASE("A team's attention agrees with the reference, whether it splits the keys or the rows", "[threads]") {
  struct Case {
    AttentionShape shape;
    int threads;
    int64_t scratch_bytes;
    bool splits_keys;
  };
  constexpr int64_t kAmple = 1 << 16;
  const Case each = GENERATE(values<Case>({
      {{.keys = 700, .heads = 6, .key_heads = 2, .head_dim = 40}, 2, kAmple, true},
      {{.keys = 999, .heads = 2, .key_heads = 1, .head_dim = 32, .type = DType::q8_0}, 5, kAmple, true},
      {{.keys = 600, .heads = 20, .key_heads = 4, .head_dim = 16, .queries = 2, .batch = 2}, 3, kAmple, true},
      {{.keys = 700, .heads = 6, .key_heads = 2, .head_dim = 40}, 2, 2000, false},
      {{.keys = 300, .heads = 6, .key_heads = 2, .head_dim = 40}, 2, kAmple, false},
      {{.keys = 300, .heads = 2, .key_heads = 2, .head_dim = 16, .batch = 5}, 3, kAmple, false},
      {{.keys = 700, .heads = 4, .key_heads = 2, .head_dim = 16, .queries = 25}, 3, kAmple, false},
  }));
  const AttentionShape& shape = each.shape;
  CAPTURE(shape.keys, each.threads);
  Call call = attention(shape);
  call.rotary.reset();
  // Both ends are hidden, and a stretch in the middle that is all of one thread's part among five.
  Values mask = Dice(4).reals(shape.keys, -2, 2);
  std::fill_n(mask.begin(), 70, -HUGE_VAL);
  std::fill_n(mask.rbegin(), 70, -HUGE_VAL);
  std::fill_n(mask.begin() + shape.keys * 3 / 8, shape.keys / 4, -HUGE_VAL);
  call.attention = {.causal = false,
                    .mask = call.memory.holding(DType::f16, {shape.keys}, mask),
                    .sinks = call.memory.holding(DType::f32, {shape.heads}, Dice(5).reals(shape.heads, 2, 6))};
  const reference::Expected expected = call.expected()[0];
  on_every_isa([&] {
    fill(call.first.out, NAN);
    const TeamOutcome outcome = run_team(each.threads, each.scratch_bytes, [&](const detail::Team& team) {
      return attend_as_team(team, {.queries = call.first.in,
                                   .keys = call.second.in,
                                   .values = call.values,
                                   .out = call.first.out,
                                   .options = call.attention});
    });
    CHECK(outcome.done);
    CHECK(outcome.split_keys == each.splits_keys);
    matches(expected, call.first.out);
  });
}

}  // namespace posenc::test
