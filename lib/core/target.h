#pragma once

#include <atomic>

#include "core/compiler.h"
#include "posenc/status.h"

namespace posenc::detail {

// A compiled target, as an index from the baseline up:
//   x86: baseline, avx2, avx512, avx512bf16.  Arm: baseline, neon, neonbf16.
using Target = int;
#ifdef __aarch64__
inline constexpr Target kBf16Target = 2;
#else
inline constexpr Target kBf16Target = 3;
#endif

extern std::atomic<Target> chosen_target;  // negative until the first choice

POSENC_COLD bool choose_first_target(Status& status, Target& target);

inline bool read_target(Status& status, Target& target) {
  target = chosen_target.load(std::memory_order_relaxed);
  return target >= 0 || choose_first_target(status, target);
}

}  // namespace posenc::detail
