#pragma once

// When to prefetch, and when to write around the caches.

#include "core/tensor.h"
#include "kernels/kernel.h"

namespace posenc::detail {

inline constexpr int64_t kFirstCacheBytes = int64_t{32} << 10;  // the smallest of today's CPUs
// For rows in order, the hardware's prefetcher does better until they outgrow the last cache.
inline constexpr int64_t kBeyondCachesBytes = int64_t{16} << 20;
// Rows that are picked from a table, come in short runs or are written apart from their input gain as soon as they
// outgrow a core's own caches.
inline constexpr int64_t kBeyondOwnCachesBytes = int64_t{4} << 20;
// About what memory delivers during its own latency, with room to spare.
inline constexpr int64_t kLookaheadBytes = 4096;

// Whether an output is so large that the next layer would miss the cache anyway, and its rows are spaced for streaming
// stores. `run` divides the width of every run of channels that a kernel will write.
inline bool may_stream(const Tensor& out, int64_t run) {
  if (out.bytes < kBeyondCachesBytes || out.payload() < kBeyondCachesBytes) return false;
  return (out.stride_bytes[0] | out.stride_bytes[1] | out.stride_bytes[2] | run * size_of(out.type)) % kStreamedBytes ==
         0;
}

inline void stream_if_large(Tensor& out, int64_t run) {
  out.streaming = may_stream(out, run) && reinterpret_cast<uintptr_t>(out.data) % kStreamedBytes == 0;
}

}  // namespace posenc::detail
