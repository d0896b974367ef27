// Promises 4 and 5: a good guest, on the threads that the caller chooses.

#include <algorithm>
#include <array>
#include <bit>
#include <cfenv>
#include <cstdlib>
#include <thread>

#include "cases/pages.h"
#include "cases/through_c.h"
#include "core/compiler.h"
#include "spies.h"
#include "support.h"

#ifdef _OPENMP
#include <omp.h>
#endif
#ifndef _WIN32
#include <sys/wait.h>
#include <unistd.h>
#endif

namespace posenc::test {
namespace {

// Large enough that the default uses OpenMP.
Call large_rotation() {
  Call call{.rotary = make({.head_dim = 128})};
  call.first = {random_values(call.memory, DType::f32, {1, 256, 32, 128}),
                call.memory.allocate(DType::f32, {1, 256, 32, 128})};
  return call;
}

// How f32 arithmetic behaves on this thread. fegetround() would not do: on x86 it asks the x87 unit.
std::array<float, 4> arithmetic_mode() {
  volatile float one = 1;
  volatile float tiny = 0x1p-30F;
  volatile float subnormal = 0x1p-140F;
  return {one + tiny, one - tiny, -one - tiny, subnormal * one * 0x1p100F};
}

}  // namespace

TEST_CASE("A call changes no byte outside its outputs") {
  for_drawn_calls(400, 30, [](const Call& call) {
    const auto blanked = [&] {
      for (const MutableView& out : {call.first.out, call.second.out})
        reference::write(Values(cases::element_count(out)), out);
      return call.memory.snapshot();
    };
    const Memory::Snapshot before = call.memory.snapshot();
    const Memory::Snapshot outside = blanked();
    on_every_isa([&] {
      call.memory.restore(before);
      succeeds(call.run());
      const bool untouched = blanked() == outside;
      REQUIRE(untouched);
    });
  });
}

TEST_CASE("A call leaves the floating-point mode alone") {
  const int rounding = GENERATE(FE_TONEAREST, FE_UPWARD);
  for_drawn_calls(500, 3, [&](const Call& call) {
    std::fesetround(rounding);
    const auto before = arithmetic_mode();
    const Status status = call.run();
    const auto after = arithmetic_mode();
    std::fesetround(FE_TONEAREST);
    succeeds(status);
    REQUIRE((before[0] > 1) == (rounding == FE_UPWARD));  // the probe sees the mode
    REQUIRE(before[3] == 0x1p-40F);                       // and that no earlier call left subnormals flushed
    CHECK(after == before);
  });
}

// Sanitizers bring their own allocator and much larger frames.
#ifndef POSENC_SANITIZED
TEST_CASE("A call allocates nothing, even to refuse") {
  const int64_t at_start = allocations;
  for_drawn_calls(600, 20, [](const Call& call) {
    const auto plan = call.can_be_planned() ? std::optional(call.plan().value()) : std::nullopt;
    const int64_t before = allocations;
    const bool accepted = call.run(Threads::serial()).ok() && (!plan || call.run(*plan, Threads::serial()).ok());
    const bool bad_part_accepted = call.run(Threads::part(1, 1)).ok() || (plan && plan->run({}).ok());
    const int64_t after = allocations;
    REQUIRE((accepted && !bad_part_accepted));
    REQUIRE(after == before);
  });
  CHECK(allocations > at_start);  // the counter is really in the path
}

TEST_CASE("Whichever allocation fails in a create, C gets a status") {
  posenc_rotary_spec rotary_spec;
  posenc_rotary_spec_init(&rotary_spec);
  const double divisors[] = {1, 2};
  rotary_spec.head_dim = 4;
  rotary_spec.divisors = divisors;
  posenc_sinusoid_spec sinusoid_spec;
  posenc_sinusoid_spec_init(&sinusoid_spec);
  posenc_sinusoid* sinusoid = nullptr;
  posenc_rotary* rotary = nullptr;
  posenc_rotary* configured = nullptr;
  posenc_rotate_plan* plan = nullptr;
  float x[4] = {};
  const int64_t shape[] = {1, 1, 4};
  const posenc_view head = posenc_make_view(x, POSENC_F32, 3, shape, nullptr);
  const posenc_positions at = posenc_starting_at(0);
  posenc_bias* alibi = nullptr;
  posenc_bias* t5 = nullptr;
  const int64_t table_shape[] = {4, 1};
  const posenc_view table = posenc_make_view(x, POSENC_F32, 2, table_shape, nullptr);
  constexpr std::string_view kConfig = R"({"model_type": "llama"})";

  const std::function<posenc_status()> creates[] = {
      [&] { return posenc_sinusoid_preset("mae", 8, &sinusoid_spec); },
      [&] { return posenc_sinusoid_create(&sinusoid_spec, &sinusoid); },
      [&] { return posenc_rotary_create(&rotary_spec, &rotary); },
      [&] { return posenc_alibi_create(3, 8, 1, &alibi); },
      [&] { return posenc_t5_bias_create(&table, 128, 0, &t5); },
      [&] { return posenc_rotary_from_config(kConfig.data(), kConfig.size(), -1, 0, nullptr, &configured); },
      [&] {
        posenc_rotary_encoding encoding;
        posenc_rotary_encoding_init(&encoding, rotary);
        return posenc_rotate_plan_create(&encoding, &at, &head, &head, nullptr, &plan);
      }};
  for (const auto& create : creates) {
    CAPTURE(&create - creates);
    for (int64_t failing = 1;; ++failing) {
      failing_allocation = allocations + failing;
      const posenc_status status = create();
      failing_allocation = 0;
      if (status.code == POSENC_OK && failing > 1) break;
      REQUIRE(status.code == POSENC_OUT_OF_MEMORY);
    }
  }
  posenc_rotate_plan_destroy(plan);
  posenc_bias_destroy(alibi);
  posenc_bias_destroy(t5);
  posenc_rotary_destroy(configured);
  posenc_rotary_destroy(rotary);
  posenc_sinusoid_destroy(sinusoid);
}

namespace {

// Fills the stack below its caller with a pattern or, later, finds how far down that has been overwritten.
POSENC_NOINLINE int64_t probe_stack(bool paint) {
  constexpr int64_t kBytes = 1 << 17;
  volatile char below[kBytes];
  volatile char* volatile lowest = below;  // or the compiler would object to reading what was never written
  for (int64_t i = 0; i < kBytes; ++i) {
    if (paint) lowest[i] = 0x5A;
    if (lowest[i] != 0x5A) return kBytes - i;  // NOLINT(clang-analyzer-core.UndefinedBinaryOperatorResult)
  }
  return 0;
}

}  // namespace

TEST_CASE("A call uses at most 32 KiB of stack") {
  const auto fits = [&](const Call& call) {
    on_every_isa([&] {
      const std::function<posenc_status()> run = cases::through_c(call, Threads::serial());  // the deeper interface
      probe_stack(true);
      const int code = run().code;
      const int64_t used = probe_stack(false);
      REQUIRE(code == POSENC_OK);
      REQUIRE(used > 0);
      REQUIRE(used <= 32768);
    });
  };
  for_drawn_calls(700, 40, fits);

  // The deepest rotation: a quantized head that is de-interleaved and then measured.
  Call call{.verb = Verb::rotate_qk};
  call.rotary = make({.head_dim = 576,
                      .pairing = Pairing::deinterleave,
                      .scaling = {.schedule = Schedule::yarn, .factor = 4, .original_length = 64}});
  for (RotateOperand* x : {&call.first, &call.second}) {
    const MutableView heads = random_values(call.memory, DType::q4_0, {2, 40, 2, 576});
    *x = {.in = heads, .out = heads, .norm = RmsNorm{.order = NormOrder::after_rotation}};
  }
  fits(call);
}
#endif

TEST_CASE("Offsets may pass 2^31 elements") {
  constexpr int64_t kFar = (int64_t{1} << 32) + 64;
  const std::shared_ptr<char> pages = cases::reserve_pages(2 * (kFar + 64));
  char* sparse = pages.get();
  for (const int64_t row : {int64_t{0}, kFar - 64}) cases::open_pages(sparse + 2 * row, 256);
  Call call{.sinusoid = make({.dim = 64}), .rotary = make({.head_dim = 64}), .positions = Positions::starting_at(5)};
  const MutableView far_heads = view(sparse, DType::f16, {2, 1, 64}, {kFar, 64, 1});
  const MutableView far_rows = view(sparse, DType::f16, {2, 64}, {kFar, 1});
  const MutableView ids = call.memory.holding(DType::i32, {2}, {1, 0});
  const MutableView heads = random_values(call.memory, DType::f32, {2, 1, 64});
  const auto check = [&](Verb verb, const RotateOperand& first, const View& second) {
    call.verb = verb;
    call.first = first;
    call.second.in = second;
    agrees_with_reference(call);
  };
  check(Verb::sinusoid_table, {.out = far_rows}, {});
  check(Verb::rotate, {.in = heads, .out = far_heads, .slots = ids}, {});
  check(Verb::rotate, {far_heads, heads}, {});
  check(Verb::embed, {far_rows, call.memory.allocate(DType::f32, {2, 64})}, ids);
  check(Verb::scores, {heads, call.memory.allocate(DType::f32, {2, 1, 2})}, far_heads);
  call.values = far_heads;
  call.query_positions = call.positions;
  check(Verb::attend, {heads, call.memory.allocate(DType::f32, {2, 1, 64})}, far_heads);
}

TEST_CASE("Parts may run at once, on one encoding", "[threads]") {
  for_drawn_calls(800, 10, [](const Call& call) {
    const auto at_once = [&] {
      std::thread pool[3];
      for (int index = 0; index < 3; ++index)
        pool[index] = std::thread([&, index] { call.run(Threads::part(index, 3)).or_abort(); });
      for (std::thread& thread : pool) thread.join();
    };
    CHECK(acts_as_serial(call, at_once));
  });
}

#ifdef _OPENMP
TEST_CASE("OpenMP's threads share a large call, and it is right however few of them there are", "[openmp]") {
  const Call call = large_rotation();
  const auto threads_that_ran = [&](const auto& work) {
    openmp_threads = 0;
    CHECK(acts_as_serial(call, work));
    return std::popcount(openmp_threads.load());
  };
  const auto nested = [&](Threads threads) {
#pragma omp parallel num_threads(2)
#pragma omp single
    call.run(threads).or_abort();
  };
  omp_set_num_threads(2);
  const char* limit_text = std::getenv("OMP_THREAD_LIMIT");  // MSVC has no omp_get_thread_limit
  const int limit = limit_text != nullptr ? std::stoi(limit_text) : 5;
  CHECK(threads_that_ran([&] { call.run().or_abort(); }) == std::min(2, limit));
  CHECK(threads_that_ran([&] { call.run(Threads::openmp(5)).or_abort(); }) == std::min(5, limit));
  CHECK(threads_that_ran([&] { call.run(call.plan().value()).or_abort(); }) == std::min(2, limit));
  CHECK(threads_that_ran([&] { nested(Threads()); }) <= (limit == 1 ? 1 : 0));  // a team of one is no parallel region
  CHECK(threads_that_ran([&] { nested(Threads::openmp(5)); }) >= 1);

  openmp_threads = 0;
  succeeds(cases::draw(Verb::rotate, 1).run());
  CHECK(openmp_threads == 0);  // too small to gain
}
#endif

#ifndef _WIN32
TEST_CASE("A forked child does not wait for its parent's threads", "[fork]") {
  const Call call = large_rotation();
  succeeds(large_rotation().run(Threads::openmp(2)));
  const pid_t child = fork();
  if (child == 0) {
    alarm(60);
    const bool right = acts_as_serial(call, [&] { call.run().or_abort(); }) &&
                       acts_as_serial(call, [&] { call.run(Threads::openmp(2)).or_abort(); });
    _exit(right ? 0 : 1);
  }
  int outcome = -1;
  waitpid(child, &outcome, 0);
  CHECK(outcome == 0);
}
#endif

}  // namespace posenc::test
