#pragma once

#include <atomic>

#include "core/compiler.h"
#include "posenc/status.h"

// The targets, from the baseline up: X(name, Highway's target, the one whose code it runs unless it stores bf16,
// argument).
// clang-format off
#if defined(__x86_64__) || defined(_M_X64)
#define POSENC_TARGETS(X, argument)    \
  X("baseline", SSE2, SSE2, argument)  \
  X("avx2", AVX2, AVX2, argument)      \
  X("avx512", AVX3, AVX3, argument)    \
  X("avx512bf16", AVX3_ZEN4, AVX3, argument)
#elif defined(__aarch64__) || defined(_M_ARM64)
#define POSENC_TARGETS(X, argument)                            \
  X("baseline", NEON_WITHOUT_AES, NEON_WITHOUT_AES, argument)  \
  X("neon", NEON, NEON, argument)                              \
  X("neonbf16", NEON_BF16, NEON, argument)
#else
#error "posenc supports x86-64 and 64-bit Arm"
#endif
// clang-format on

namespace posenc::detail {

using Target = int;  // an index into that list

#define POSENC_COUNT_TARGET(...) +1  // NOLINT(bugprone-macro-parentheses): a term of a sum
inline constexpr Target kTargetCount = 0 POSENC_TARGETS(POSENC_COUNT_TARGET, );

extern std::atomic<Target> chosen_target;  // negative until the first choice

POSENC_COLD bool choose_first_target(Status& status, Target& target);

inline bool read_target(Status& status, Target& target) {
  target = chosen_target.load(std::memory_order_relaxed);
  return target >= 0 || choose_first_target(status, target);
}

}  // namespace posenc::detail
