#pragma once

#include <cstdint>

#include "core/refuse.h"
#include "core/rows.h"
#include "posenc/threads.h"

namespace posenc::detail {

// One worker's box of the work.
struct Share {
  Range sequences;
  Range tokens;
  Range heads;
};

struct Work {
  int64_t sequences;
  int64_t tokens;
  int64_t heads;
  int64_t cost;                  // in bytes written, or their equal in time
  bool tokens_in_order = false;  // one worker must see all the tokens of a head

  Share whole() const { return {{0, sequences}, {0, tokens}, {0, heads}}; }
};

// Waking a sleeping thread takes some tens of microseconds, which is about what writing this much does.
inline constexpr int64_t kCostPerThread = int64_t{1} << 20;

inline bool check_threads(Status& status, const Threads& threads) {
  return require(status, threads.count() >= 1, "threads.count", threads.count(), "at least 1") &&
         require(status, threads.index() >= 0 && threads.index() < threads.count(), "threads.index", threads.index(),
                 "in [0, count)");
}

using ShareFunction = void (*)(const void* call, const Share& share);
void run_shares(const Threads& threads, const Work& work, ShareFunction function, const void* call);

inline bool is_serial(const Threads& threads, const Work& work) {
  return threads.kind() == Threads::Kind::automatic ? work.cost < 2 * kCostPerThread : threads.count() == 1;
}

// Into how many shares split() would cut the work.
int64_t share_count(const Threads& threads, const Work& work);

// Calls function(call, share) for the shares that `threads` asks of this thread. No share is empty.
template <auto function, class Call>
void split(const Threads& threads, const Work& work, const Call& call) {
  if (work.cost == 0) return;
  if (is_serial(threads, work)) return function(call, work.whole());
  const auto erased = [](const void* any, const Share& share) { function(*static_cast<const Call*>(any), share); };
  run_shares(threads, work, erased, &call);
}

}  // namespace posenc::detail
