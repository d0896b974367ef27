// RotatePlan: the bits of the verb, on any buffers of the planned layout.

#include <thread>

#include "cases/through_c.h"
#include "support.h"

namespace posenc::test {
namespace {

template <class Body>
void for_drawn_rotations(uint64_t first_seed, uint64_t count, const Body& body) {
  for (const Verb verb : {Verb::rotate, Verb::rotate_qk}) {
    for (uint64_t seed = first_seed; seed < first_seed + count; ++seed) {
      INFO(cases::kVerbNames[static_cast<int>(verb)] << ", seed " << seed);
      body(cases::draw(verb, seed));
    }
  }
}

void* pointer(const View& view) { return const_cast<void*>(view.data); }

}  // namespace

TEST_CASE("A plan gives the bits of its verb: whole, in parts, on threads and through C") {
  for_drawn_rotations(900, 100, [](const Call& call) {
    on_every_isa([&] {
      const Memory::Snapshot before = call.memory.snapshot();
      const RotatePlan plan = call.plan().value();
      const bool wrote_nothing = call.memory.snapshot() == before;
      REQUIRE(wrote_nothing);
      REQUIRE(acts_as_serial(call, [&] { succeeds(call.run(plan)); }));
      REQUIRE(acts_as_serial(call, [&] { succeeds(call.run(plan, Threads::openmp(2))); }));
      REQUIRE(acts_as_serial(call, [&] { REQUIRE(cases::planned_through_c(call)().code == POSENC_OK); }));
      const auto last_part_first = [&] {
        for (int index = 6; index >= 0; --index) succeeds(call.run(plan, Threads::part(index, 7)));
      };
      REQUIRE(acts_as_serial(call, last_part_first));
    });
  });
}

TEST_CASE("A plan keeps no pointer of the caller's") {
  for (const Verb verb : {Verb::rotate, Verb::rotate_qk}) {
    for (uint64_t seed = 1100; seed < 1160; ++seed) {
      CAPTURE(verb, seed);
      const Call twin = cases::draw(verb, seed);
      const RotatePlan plan = cases::draw(verb, seed).plan().value();  // that call's memory is unmapped by now
      REQUIRE(acts_as_serial(twin, [&] { succeeds(twin.run(plan)); }));
    }
  }
}

TEST_CASE("A plan may be run from many threads at once", "[threads]") {
  for_drawn_rotations(1200, 10, [](const Call& call) {
    const RotatePlan plan = call.plan().value();
    const auto at_once = [&] {
      std::jthread pool[3];
      for (int index = 0; index < 3; ++index)
        pool[index] = std::jthread([&, index] { call.run(plan, Threads::part(index, 3)).or_abort(); });
    };
    CHECK(acts_as_serial(call, at_once));
  });
}

TEST_CASE("A plan runs in place or apart, however it was made, and with each layer's gain") {
  const Rotary rotary = make({.head_dim = 64, .rotary_dim = 16});
  const Positions at = Positions::starting_at(77);
  Memory memory;
  const MutableView x = random_values(memory, DType::f32, {2, 3, 64});
  const MutableView y = random_values(memory, DType::f32, {2, 3, 64}, 2);
  const MutableView out = GENERATE(true, false) ? x : y;
  const auto options = [&, normed = GENERATE(false, true)](uint64_t seed) {
    return normed ? RotateOptions{.norm = RmsNorm{random_values(memory, DType::f32, {64}, seed)}} : RotateOptions();
  };
  const RotatePlan plan = RotatePlan::create(rotary, at, x, GENERATE(true, false) ? x : y, options(3)).value();
  const RotateOptions layer = options(4);
  const reference::Expected expected = reference::rotate(rotary, at, x, out, layer);
  succeeds(plan.run({.in = x.data, .out = pointer(out), .gain = layer.norm ? layer.norm->gain.data : nullptr}));
  matches(expected, out);
}

TEST_CASE("A run refuses bad buffers, and writes nothing") {
  const Rotary rotary = make({.head_dim = 8});
  Memory memory;
  auto* const first = static_cast<float*>(pointer(random_values(memory, DType::f32, {200})));
  const auto heads = [](float* data) { return view(data, {2, 2, 8}); };
  float* const second = first + 50;
  float* const gain = first + 100;
  const RotatePlan plain = RotatePlan::create(rotary, kStart, heads(first), heads(second)).value();
  const RotatePlan normed =
      RotatePlan::create(rotary, kStart, heads(first), heads(second), {.norm = RmsNorm{view(gain, {8})}}).value();
  const RotatePlan narrowing =
      RotatePlan::create(rotary, kStart, heads(first), view(second, DType::f16, {2, 2, 8})).value();
  const RotatePlan both =
      RotatePlan::create(rotary, kStart, {heads(first), heads(first)}, {heads(second), heads(second)}).value();
  const Memory::Snapshot before = memory.snapshot();

  constexpr StatusCode kInvalid = StatusCode::invalid_argument;
  refused(plain.run({nullptr, second}), kInvalid, "in is a null pointer");
  refused(plain.run({first, nullptr}), kInvalid, "out is a null pointer");
  refused(plain.run({first, reinterpret_cast<char*>(second) + 2}), kInvalid, "not aligned for f32");
  refused(plain.run({first, second, gain}), kInvalid, "the plan has none");
  refused(plain.run({first, second}, Threads::part(2, 2)), kInvalid, "threads.index is 2");
  refused(plain.run({first, first}, {second, second}), kInvalid, "the plan is for one tensor");
  refused(both.run({first, first}), kInvalid, "the plan is for q and k");
  refused(normed.run({first, second}), kInvalid, "norm.gain is a null pointer");
  refused(plain.run({first, first + 31}), StatusCode::overlap, "out overlaps in");
  refused(narrowing.run({first, first}), StatusCode::overlap, "out overlaps in");
  refused(normed.run({first, second, second + 31}), StatusCode::overlap, "out overlaps norm.gain");
  refused(both.run({first, first}, {first, first}), StatusCode::overlap, "q.out overlaps k.out");
  refused(both.run({first, second}, {gain, first}), StatusCode::overlap, "k.out overlaps q.in");
  const bool untouched = memory.snapshot() == before;
  CHECK(untouched);
}

TEST_CASE("A plan takes q and k as slices of one buffer") {
  Call call{.verb = Verb::rotate_qk, .rotary = make({.head_dim = 8})};
  const MutableView packed = random_values(call.memory, DType::f32, {3, 6, 8});
  call.first = {slice(packed, 1, 0, 4), slice(packed, 1, 0, 4)};
  call.second = {slice(packed, 1, 4, 1), slice(packed, 1, 4, 1)};
  CHECK(acts_as_serial(call, [&] { succeeds(call.run(call.plan().value())); }));
}

TEST_CASE("create refuses what the verb does, and threads") {
  const Rotary rotary = make({.head_dim = 8});
  float x[8] = {};
  const MutableView head = view(x, {1, 1, 8});
  refused(RotatePlan::create(rotary, Positions::constant(kMaxPosition + 1), head, head).status(),
          StatusCode::out_of_range, "positions[0]");
  refused(RotatePlan::create(rotary, kStart, head, head, {.threads = Threads::serial()}).status(),
          StatusCode::invalid_argument, "pass it to run()");
}

TEST_CASE("A plan of no tokens runs on null buffers") {
  float* none = nullptr;
  for (const Dims& shape : {Dims{0, 2, 2, 8}, Dims{2, 0, 2, 8}, Dims{2, 2, 0, 8}})
    succeeds(RotatePlan::create(make({.head_dim = 8}), kStart, view(none, shape), view(none, shape)).value().run({}));
}

}  // namespace posenc::test
