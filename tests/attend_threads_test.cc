// Promise 2 for attend(): the same bits alone or in a batch, and however threads share it.

#include <cstring>
#include <numeric>

#include "attention_support.h"

namespace posenc::test {

TEST_CASE("A drafted token has the bits that it gets when it is decoded alone") {
  const DType type = GENERATE(DType::f16, DType::q4_0);
  const Call drafts =
      attention({.keys = 70, .heads = 6, .key_heads = 2, .head_dim = 64, .type = type, .queries = 11, .batch = 2});
  on_every_isa([&] {
    succeeds(drafts.run());
    for (int64_t i = 0; i < 11; ++i) {
      Call alone = drafts;
      const auto second_sequence = [](const auto& all, int64_t first, int64_t count) {
        return slice(slice(all, 0, 1, 1), 1, first, count);
      };
      const int64_t keys = 60 + i;
      alone.first = {second_sequence(drafts.first.in, i, 1), alone.memory.allocate(DType::f32, {1, 1, 6, 64})};
      alone.second.in = second_sequence(drafts.second.in, 0, keys);
      alone.values = second_sequence(drafts.values, 0, keys);
      alone.query_positions = Positions::constant(keys - 1);
      REQUIRE(result_of(alone) == read(second_sequence(drafts.first.out, i, 1)));
    }
  });
}

TEST_CASE("Neither the form of the positions, a mask that hides nothing, nor the output's type changes attend's bits") {
  const Call plain = attention({.keys = 70, .heads = 32, .key_heads = 8, .head_dim = 128});
  Call other = plain;
  Values positions(70);
  std::iota(positions.begin(), positions.end(), 0);
  other.positions = Positions::of(other.memory.holding(DType::i64, {70}, positions));
  other.attention.mask = other.memory.holding(DType::f16, {70}, Values(70));
  other.first.out = other.memory.allocate(DType::f16, {1, 1, 32, 128});
  on_every_isa([&] { REQUIRE(result_of(other) == read(other.memory.holding(DType::f16, {4096}, result_of(plain)))); });
}

TEST_CASE("With one key head, each part takes some of the group") {
  const Call call = attention({.keys = 40, .heads = 4, .key_heads = 1, .head_dim = 8});
  for (int part = 0; part < 4; ++part) {
    fill(call.first.out, 99);
    const Values out = result_of(call, Threads::part(part, 4));
    CHECK(std::count(out.begin(), out.end(), 99) == 24);
  }
}

TEST_CASE("With a workspace each part takes some of the keys, and the last to finish writes") {
  Call call = attention({.keys = 500, .heads = 1, .key_heads = 1, .head_dim = 16});
  call.attention.window = GENERATE(0, 130);  // the parts share the keys that are left
  const int64_t bytes = attend_workspace_bytes(call.first.out, 500);
  const MutableView workspace = call.memory.scratch(bytes + 3);
  on_every_isa([&] {
    call.attention.workspace = {};
    const Values serial = result_of(call);
    call.attention.workspace = workspace;
    for (const int junk : {0, 0xFF}) {
      std::memset(const_cast<void*>(workspace.data), junk, static_cast<size_t>(bytes + 3));
      for (const std::vector<int>& order : {std::vector{0, 1, 2, 3}, {2, 0, 1}, {1, 0}}) {
        fill(call.first.out, 99);
        for (const int part : order) {
          const Values before = read(workspace);
          const Values out = result_of(call, Threads::part(part, static_cast<int>(order.size())));
          REQUIRE(out == (part == order.back() ? serial : Values(16, 99)));
          const Values after = read(workspace);
          const auto changed =
              std::inner_product(before.begin(), before.end(), after.begin(), 0, std::plus(), std::not_equal_to());
          if (order.size() == 4) CHECK(changed > 48);  // more than a mark: a row of sums
        }
      }
    }
  });
}

TEST_CASE("The parts of an abandoned call do not reach the next one on its workspace") {
  Call call = attention({.keys = 64, .heads = 1, .key_heads = 1, .head_dim = 16});
  call.attention.workspace = call.memory.scratch(attend_workspace_bytes(call.first.out, 64));
  succeeds(call.run(Threads::part(1, 2)));
  fill(call.first.in, 0.5);
  CHECK(acts_as_serial(call, [&] {
    for (const int part : {0, 1}) succeeds(call.run(Threads::part(part, 2)));
  }));
}

}  // namespace posenc::test
