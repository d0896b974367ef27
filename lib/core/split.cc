#include "core/split.h"

#include <algorithm>

#ifdef _OPENMP
#include <omp.h>
#include <pthread.h>

#include <atomic>
#endif

namespace posenc::detail {
namespace {

// The fraction of the time that workers are busy when `items` are dealt to `count` of them.
double balance(int64_t items, int64_t count) {
  const int64_t most = (items - 1) / count + 1;
  return static_cast<double>(items) / (static_cast<double>(most) * static_cast<double>(count));
}

// Cuts one dimension. Tokens come first, since cutting either of the others computes some phases twice.
void run_share(const Work& work, int64_t index, int64_t count, ShareFunction function, const void* call) {
  constexpr double kWorthRepeatingPhases = 1.15;
  Share share = work.whole();
  Range* cut = work.tokens_in_order ? &share.heads : &share.tokens;
  for (Range* other : {&share.sequences, &share.heads}) {
    if (!work.tokens_in_order && balance(other->end, count) > kWorthRepeatingPhases * balance(cut->end, count))
      cut = other;
  }
  const int64_t each = cut->end / count;
  const int64_t extra = cut->end % count;
  cut->begin = index * each + std::min(index, extra);
  cut->end = cut->begin + each + (index < extra ? 1 : 0);
  if (cut->size() > 0) function(call, share);
}

#ifdef _OPENMP
// A forked child has none of its parent's OpenMP threads, and would wait for them forever. The handler is registered
// at load, because the host may start OpenMP before it first calls us.
std::atomic<bool> forked{false};
[[maybe_unused]] const int kForkHandler = pthread_atfork(nullptr, nullptr, [] { forked.store(true); });

constexpr int64_t kMostThreads = 1024;  // OpenMP exits the process when it cannot make a thread

int team_size(const Threads& threads, const Work& work) {
  if (forked.load(std::memory_order_relaxed)) return 1;
  const int64_t most = std::max({work.sequences, work.tokens, work.heads});
  if (threads.kind() == Threads::Kind::openmp)
    return static_cast<int>(std::min<int64_t>({threads.count(), most, kMostThreads}));
  if (omp_in_parallel() != 0) return 1;
  return static_cast<int>(std::min<int64_t>({omp_get_max_threads(), work.cost / kCostPerThread, most}));
}
#endif

}  // namespace

int64_t share_count(const Threads& threads, const Work& work) {
  if (is_serial(threads, work)) return 1;
  if (threads.kind() == Threads::Kind::part) return threads.count();
#ifdef _OPENMP
  return team_size(threads, work);
#else
  return 1;
#endif
}

void run_shares(const Threads& threads, const Work& work, ShareFunction function, const void* call) {
  if (threads.kind() == Threads::Kind::part) return run_share(work, threads.index(), threads.count(), function, call);
#ifdef _OPENMP
  if (const int team = team_size(threads, work); team > 1) {
#pragma omp parallel num_threads(team)
    run_share(work, omp_get_thread_num(), omp_get_num_threads(), function, call);
    return;
  }
#endif
  function(call, work.whole());
}

}  // namespace posenc::detail
