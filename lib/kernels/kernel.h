#pragma once

// A kernel, as the verbs see it: a plain job over checked memory, and a function of it for each target. Each kernel's
// header has its job, with no vector type in sight.

#include <cstdint>

#include "core/rows.h"
#include "core/target.h"

namespace posenc::detail {

inline constexpr int64_t kLineBytes = 64;      // of the caches
inline constexpr int64_t kStreamedBytes = 16;  // a streaming store writes at least this much, at a multiple of it
inline constexpr int64_t kWidestVector = 16;   // in floats, on any target

// The last target differs from the one before it only in how it stores bf16.
constexpr Target target_to_write(DType out, Target target) {
  return target == kTargetCount - 1 && out != DType::bf16 ? target - 1 : target;
}

template <class Job, class Answer = void>
struct Kernel {
  Answer (*by_target[kTargetCount])(const Job&);

  Answer operator()(Target target, const Job& job) const {
    if constexpr (requires { job.out.type; }) target = target_to_write(job.out.type, target);
    return by_target[target](job);
  }
};

// A Kernel's initializer. Only one whose job has an `out` that may be bf16 is compiled for the last target.
#define POSENC_CHOOSE(name, target, without_bf16, function) HWY_CHOOSE_##without_bf16(function),
#define POSENC_CHOOSE_WITH_BF16(name, target, without_bf16, function) HWY_CHOOSE_##target(function),
// clang-format off
#define POSENC_BY_TARGET(function) {{POSENC_TARGETS(POSENC_CHOOSE, function)}}
#define POSENC_BY_TARGET_WITH_BF16(function) {{POSENC_TARGETS(POSENC_CHOOSE_WITH_BF16, function)}}
// clang-format on

// How a piece of a head holds its channels.
enum class Channels { half, adjacent, unpaired };

// The phasors of consecutive tokens, as f32.
struct PhasorRows {
  const float* cos;
  const float* sin;
  int64_t stride_floats;  // from one token to the next

  PhasorRows from(int64_t token, int64_t floats) const {
    return {cos + token * stride_floats + floats, sin + token * stride_floats + floats, stride_floats};
  }
};

// The rows of a later job, to prefetch. For every 16 channels that a loop takes, it fetches `pace_bytes` more.
struct Lookahead {
  Rows rows = {};  // may be absent
  int64_t pace_bytes = 0;
  bool by_row = false;  // a row fetches the next one, and so only the job's last row reaches the later job

  // What row r of the job's own `count` rows fetches, or null.
  const char* ahead_of(const Rows& own, int64_t r, int64_t count) const {
    if (!rows.given()) return nullptr;
    return !by_row ? rows.row(r) : r + 1 < count ? own.row(r + 1) : rows.row(0);
  }

  // Half of each row, so that two loops can share the work.
  Lookahead half(int64_t which, int64_t width) const { return {rows.from(which * width / 2), pace_bytes / 2}; }
  static Lookahead of(const Rows& rows, bool by_row) { return {rows, size_of(rows.type, 16), by_row}; }
};

// A worker that wrote streaming rows calls this before it returns.
void fence_streaming_stores();

}  // namespace posenc::detail
