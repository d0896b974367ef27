// Promise 2: the same bits however the work is cut.

#include <numeric>

#include "cases/through_c.h"
#include "ops/input_layer/batched_decode.h"
#include "support.h"

namespace posenc::test {

TEST_CASE("Parts, threads and the C interface give the bits of a serial call") {
  for_drawn_calls(200, 30, [](const Call& call) {
    const Memory::Snapshot before = call.memory.snapshot();
    on_every_isa([&] {
      const auto after = [&](const auto& work) {
        call.memory.restore(before);
        work();
        return call.memory.snapshot();
      };
      const Memory::Snapshot serial = after([&] { succeeds(call.run(Threads::serial())); });
      for (const int count : {2, 7, 100}) {
        CAPTURE(count);
        const auto last_part_first = [&] {
          for (int index = count - 1; index >= 0; --index) call.run(Threads::part(index, count)).or_abort();
        };
        const bool same = serial == after(last_part_first);
        REQUIRE(same);
      }
      const bool same_with_threads = serial == after([&] { succeeds(call.run(Threads::openmp(2))); });
      const bool same_through_c = serial == after([&] { REQUIRE(cases::through_c(call)().code == POSENC_OK); });
      REQUIRE(same_with_threads);
      REQUIRE(same_through_c);
    });
  });
}

TEST_CASE("A token alone has the bits that it has in a batch") {
  const DType type = GENERATE(from_range(kValueTypes));
  const int64_t width = GENERATE(6, 42, 128);
  const Values positions = GENERATE(Values{0, 0, 0, 1, 0, 1, 2, 3}, Values{0, 1, 2, 0, 1, 1e9, -7, 131072});
  const Rotary rotary = make({.head_dim = width, .pairing = width == 42 ? Pairing::adjacent : Pairing::half});
  const Sinusoid sinusoid = make({.dim = width});
  Memory memory;
  const MutableView x = random_values(memory, type, {2, 4, 3, width});
  const MutableView together = memory.allocate(type, {2, 4, 3, width});
  const MutableView alone = memory.allocate(type, {2, 4, 3, width}, {2001, 3 * width + 7, width + 1, 1});
  const auto first_head = [](const MutableView& v) {
    return view(const_cast<void*>(v.data), v.type, {v.shape[0], v.shape[1], v.shape[3]},
                {v.strides[0], v.strides[1], 1});
  };
  on_every_isa([&] {
    const auto both_verbs = [&](const Positions& at, const MutableView& in, const MutableView& out) {
      succeeds(rotate(rotary, at, in, out, {.norm = RmsNorm()}));
      succeeds(encode(sinusoid, at, first_head(in), first_head(out), {.scale = 3}));
    };
    both_verbs(Positions::of(memory.holding(DType::i32, {2, 4}, positions)), x, together);
    for (int64_t i = 0; i < 8; ++i) {
      const auto token = [&](const MutableView& all) { return slice(slice(all, 0, i / 4, 1), 1, i % 4, 1); };
      both_verbs(Positions::starting_at(static_cast<int64_t>(positions[i])), token(x), token(alone));
    }
    REQUIRE(read(together) == read(alone));
  });
}

TEST_CASE("A decode step is joined into one sequence only where its positions adjoin, and stays right") {
  const Combine combine = GENERATE(Combine::add, Combine::concat, Combine::complex);
  const int stride = GENERATE(0, 1, 2);  // of the positions, where 0 is starting_at()
  constexpr int kBatch = 70;             // several boxes
  Call call{.verb = GENERATE(Verb::encode, Verb::embed), .sinusoid = make({.dim = 48})};
  call.options.combine = combine;
  const MutableView positions = call.memory.allocate(DType::i32, {kBatch, 1}, {std::max(stride, 1), 1});
  Values counting(kBatch);
  std::iota(counting.rbegin(), counting.rend(), 0);
  reference::write(counting, positions);
  call.positions = stride == 0 ? Positions::starting_at(77) : Positions::of(positions);
  const int width = combine == Combine::add ? 48 : 24;
  const View x = random_values(call.memory, DType::f32, {kBatch, 1, width});
  call.first = {call.verb == Verb::encode ? x : view(x.data, x.type, {kBatch, width}),
                call.memory.allocate(DType::f16, {kBatch, 1, combine == Combine::concat ? 72 : 48}, {80, 80, 1})};
  if (call.verb == Verb::embed) call.second.in = call.memory.holding(DType::i64, {kBatch, 1}, counting);
  agrees_with_reference(call);

  Status status;
  detail::InputLayer checked;
  REQUIRE(detail::read(status, "out", call.first.out, detail::kTokenRows, checked.out));
  REQUIRE(detail::read_given_positions(status, call.positions, {}, checked));
  CHECK(detail::join_decode_step(checked) == (stride < 2));
}

TEST_CASE("A table that grows has the bits of one made at once") {
  Memory memory;
  const Sinusoid sinusoid = make({.dim = 50});
  const MutableView whole = memory.allocate(DType::f32, {100, 50});
  const MutableView grown = memory.allocate(DType::f32, {100, 50});
  on_every_isa([&] {
    succeeds(fill_table(sinusoid, kStart, whole));
    succeeds(fill_table(sinusoid, kStart, slice(grown, 0, 0, 64)));
    succeeds(fill_table(sinusoid, Positions::starting_at(64), slice(grown, 0, 64, 36)));
    REQUIRE(read(whole) == read(grown));
  });
}

TEST_CASE("rotate_qk has the bits of two calls of rotate, whatever the two scales") {
  for (uint64_t seed = 1300; seed < 1360; ++seed) {
    CAPTURE(seed);
    const Call call = cases::draw(Verb::rotate_qk, seed);
    on_every_isa([&] {
      REQUIRE(acts_as_serial(call, [&] {
        for (const RotateOperand& x : {call.first, call.second})
          succeeds(rotate(call.rotary_encoding(), call.positions, x.in, x.out, call.rotate_options(x)));
      }));
    });
  }
}

TEST_CASE("Rows that are only copied keep every bit") {
  const DType type = GENERATE(DType::f16, DType::bf16);
  std::vector<uint16_t> bits(65536);
  for (size_t i = 0; i < bits.size(); ++i) bits[i] = static_cast<uint16_t>(i);
  const auto heads = [&](std::vector<uint16_t>& all) { return view(all.data(), type, {64, 8, 128}); };
  on_every_isa([&] {
    std::vector<uint16_t> shifted(bits.size());
    std::vector<uint16_t> stored(bits.size());
    succeeds(shift(make({.head_dim = 128}), Positions::constant(0), heads(bits), heads(shifted)));
    succeeds(store(heads(bits), heads(stored)));
    const bool same = shifted == bits && stored == bits;
    REQUIRE(same);
  });
}

}  // namespace posenc::test
