#include "core/split.h"

#include <algorithm>

#include "core/openmp.h"
#include "core/rounding.h"

namespace posenc::detail {
namespace {

// The fraction of the time that workers are busy when `items` are dealt to `count` of them.
double balance(int64_t items, int64_t count) {
  const int64_t most = ceil_div(items, count);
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

}  // namespace

int64_t share_count(const Threads& threads, const Work& work) {
  if (is_serial(threads, work)) return 1;
  if (threads.kind() == Threads::Kind::part) return threads.count();
  const bool named_by_caller = threads.kind() == Threads::Kind::openmp;
  const int64_t wanted = named_by_caller ? threads.count() : work.cost / kCostPerThread;
  return openmp_threads(std::min(wanted, std::max({work.sequences, work.tokens, work.heads})), named_by_caller);
}

void run_shares(const Threads& threads, const Work& work, ShareFunction function, const void* call) {
  const auto run = [&](int index, int count) { run_share(work, index, count, function, call); };
  if (threads.kind() == Threads::Kind::part) return run(threads.index(), threads.count());
  const auto team = static_cast<int>(share_count(threads, work));
  if (team <= 1) return function(call, work.whole());
  const TeamBody member = [](const void* any, int index, int count) {
    (*static_cast<decltype(&run)>(any))(index, count);
  };
  run_on_openmp(team, member, &run);
}

}  // namespace posenc::detail
