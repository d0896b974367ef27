#pragma once

#include <atomic>
#include <barrier>
#include <thread>

#include "posenc/team.h"
#include "support.h"

namespace posenc::test {

struct TeamOutcome {
  bool done;
  bool split_keys;  // only then do the threads wait for each other
};

// Runs member(team) on so many threads, which must all give the same answer.
template <class Member>
TeamOutcome run_team(int count, int64_t scratch_bytes, const Member& member) {
  struct Pool {
    std::barrier<> barrier;
    std::atomic<bool> waited = false;
  } pool{std::barrier<>(count)};
  const auto wait = [](void* any) {
    static_cast<Pool*>(any)->waited = true;
    static_cast<Pool*>(any)->barrier.arrive_and_wait();
  };
  Memory memory;
  void* scratch = const_cast<void*>(memory.scratch(scratch_bytes).data);
  std::atomic<int> done = 0;
  std::vector<std::thread> threads;
  threads.reserve(static_cast<size_t>(count));
  for (int index = 0; index < count; ++index)
    threads.emplace_back(
        [&, index] { done += member(detail::Team{index, count, scratch, scratch_bytes, wait, &pool}); });
  for (std::thread& thread : threads) thread.join();
  REQUIRE((done == 0 || done == count));
  return {.done = done > 0, .split_keys = pool.waited};
}

}  // namespace posenc::test
