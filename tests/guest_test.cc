// Promises 4 and 5: a good guest, on the threads that the caller chooses.

#include <pthread.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cfenv>
#include <cstdlib>
#include <thread>

#include "cases/through_c.h"
#include "support.h"

// Sanitizers bring their own allocator and much larger frames.
#ifdef POSENC_SANITIZED
// NOLINTNEXTLINE(bugprone-reserved-identifier): LLVM's OpenMP loses track of its own memory at a fork
extern "C" __attribute__((visibility("default"))) const char* __lsan_default_suppressions() { return "leak:libomp.so"; }
#else
namespace {
std::atomic<int64_t> allocations{0};
}

extern "C" void* __libc_malloc(size_t bytes);  // NOLINT(bugprone-reserved-identifier)
extern "C" __attribute__((visibility("default"))) void* malloc(size_t size) noexcept {
  ++allocations;
  return __libc_malloc(size);
}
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

// Whether `work` leaves what a serial call does.
template <class Work>
bool acts_as_serial(const Call& call, const Work& work) {
  const Memory::Snapshot before = call.memory.snapshot();
  call.run(Threads::serial()).or_abort();
  const Memory::Snapshot serial = call.memory.snapshot();
  call.memory.restore(before);
  work();
  const bool same = call.memory.snapshot() == serial;
  call.memory.restore(before);
  return same;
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

TEST_CASE("A call leaves the rounding mode alone") {
  for_drawn_calls(500, 3, [](const Call& call) {
    std::fesetround(FE_TOWARDZERO);
    const Status status = call.run();
    const int mode = std::fegetround();
    std::fesetround(FE_TONEAREST);
    succeeds(status);
    CHECK(mode == FE_TOWARDZERO);
  });
}

#ifndef POSENC_SANITIZED
TEST_CASE("A call allocates nothing, even to refuse") {
  const int64_t at_start = allocations;
  for_drawn_calls(600, 20, [](const Call& call) {
    const int64_t before = allocations;
    const bool accepted = call.run(Threads::serial()).ok();
    const bool bad_part_accepted = call.run(Threads::part(1, 1)).ok();
    const int64_t after = allocations;
    REQUIRE((accepted && !bad_part_accepted));
    REQUIRE(after == before);
  });
  CHECK(allocations > at_start);  // the counter is really in the path
}

TEST_CASE("A call uses at most 32 KiB of stack") {
  struct Probe {
    std::function<posenc_status()> run;
    const char* top;
  };
  std::vector<char> stack(1 << 18);
  for_drawn_calls(700, 20, [&](const Call& call) {
    on_every_isa([&] {
      std::fill(stack.begin(), stack.end(), 0x5A);
      Probe probe{cases::through_c(call, Threads::serial()), nullptr};  // the deeper of the two interfaces
      pthread_attr_t attributes;
      pthread_attr_init(&attributes);
      pthread_attr_setstack(&attributes, stack.data(), stack.size());
      pthread_t thread{};
      const auto body = [](void* given) -> void* {
        static_cast<Probe*>(given)->top = static_cast<const char*>(__builtin_frame_address(0));
        if (static_cast<Probe*>(given)->run().code != POSENC_OK) std::abort();
        return nullptr;
      };
      REQUIRE(pthread_create(&thread, &attributes, body, &probe) == 0);
      pthread_join(thread, nullptr);
      const char* deepest = &*std::find_if(stack.begin(), stack.end(), [](char byte) { return byte != 0x5A; });
      REQUIRE(probe.top - deepest <= 32768);
    });
  });
}
#endif

TEST_CASE("Offsets may pass 2^31 elements") {
  constexpr int64_t kFar = (int64_t{1} << 32) + 64;
  constexpr size_t kBytes = 2 * (kFar + 64);
  void* sparse = mmap(nullptr, kBytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  REQUIRE(sparse != MAP_FAILED);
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
  munmap(sparse, kBytes);
}

TEST_CASE("Parts may run at once, on one encoding", "[threads]") {
  for_drawn_calls(800, 10, [](const Call& call) {
    const auto at_once = [&] {
      std::jthread pool[3];
      for (int index = 0; index < 3; ++index)
        pool[index] = std::jthread([&, index] { call.run(Threads::part(index, 3)).or_abort(); });
    };
    CHECK(acts_as_serial(call, at_once));
  });
}

TEST_CASE("The default is right however many threads OpenMP grants", "[openmp]") {
  const Call call = large_rotation();
  for (const Threads threads : {Threads(), Threads::openmp(5)}) {
    CHECK(acts_as_serial(call, [&] { call.run(threads).or_abort(); }));
#ifdef _OPENMP
    const auto nested = [&] {
#pragma omp parallel num_threads(2)
#pragma omp single
      call.run(threads).or_abort();
    };
    CHECK(acts_as_serial(call, nested));
#endif
  }
}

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

}  // namespace posenc::test
