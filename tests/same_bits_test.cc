// Promise 2: the same bits however the work is cut.

#include <cstring>

#include "cases/through_c.h"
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

TEST_CASE("An output large enough to stream has the bits of its pieces") {
  const auto [verb, combine] =
      GENERATE(std::pair(Verb::sinusoid_table, Combine::add), std::pair(Verb::encode, Combine::add),
               std::pair(Verb::encode, Combine::complex_planes), std::pair(Verb::rotate, Combine::add));
  const DType type = verb == Verb::encode && combine == Combine::add ? DType::f16 : DType::f32;
  const int64_t padding = verb == Verb::rotate ? 3 : 0;
  constexpr int64_t kWidth = 362;
  const int64_t planes = combine == Combine::complex_planes ? 2 : 1;
  const int64_t tokens = (int64_t{17} << 20) / (planes * kWidth * size_of(type));
  Call call{.verb = verb,
            .sinusoid = make({.dim = planes * kWidth}),
            .rotary = make({.head_dim = kWidth, .rotary_dim = 300})};
  call.options.combine = combine;
  const Dims shape = verb == Verb::rotate ? Dims{tokens, 1, kWidth} : Dims{1, tokens, kWidth};
  MutableView in = random_values(call.memory, type, {1, 1, kWidth});
  in = view(const_cast<void*>(in.data), type, shape, {0, 0, 1});
  const auto allocate = [&] {
    return planes == 2 ? call.memory.allocate(type, {2, 1, tokens, kWidth})
                       : call.memory.allocate(type, shape, {kWidth + padding, kWidth + padding, 1});
  };
  const MutableView streamed = allocate();
  const MutableView cached = allocate();
  const int along = verb == Verb::rotate ? 0 : 1;
  on_every_isa([&] {
    call.positions = kStart;
    call.first = {in, streamed};
    succeeds(call.run());
    for (const int64_t first : {int64_t{0}, tokens / 2}) {
      const int64_t count = first == 0 ? tokens / 2 : tokens - first;
      call.positions = Positions::starting_at(first);
      call.first = {slice(in, along, first, count), slice(cached, along + (planes == 2 ? 1 : 0), first, count)};
      succeeds(call.run());
    }
    const auto& buffers = call.memory.buffers();
    REQUIRE(std::memcmp(buffers[1].data(), buffers[2].data(), buffers[1].size()) == 0);
  });
}

TEST_CASE("Rows that are only copied keep every bit, streamed or not") {
  const int64_t tokens = GENERATE(64, 8192);
  std::vector<uint16_t> bits(static_cast<size_t>(tokens) * 1024);
  for (size_t i = 0; i < bits.size(); ++i) bits[i] = static_cast<uint16_t>(i);
  on_every_isa([&] {
    std::vector<uint16_t> copied(bits.size());
    succeeds(shift(make({.head_dim = 128}), Positions::constant(0), view(bits.data(), DType::bf16, {tokens, 8, 128}),
                   view(copied.data(), DType::bf16, {tokens, 8, 128})));
    const bool same = copied == bits;
    REQUIRE(same);
  });
}

}  // namespace posenc::test
