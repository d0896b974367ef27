#pragma once

// Shows which path a call took. spies.cc stands in for some of the library's calls.

#include <atomic>
#include <cstdint>

namespace posenc::test {

extern std::atomic<int64_t> streaming_fences;    // a worker makes one if, and only if, it was set to stream
extern std::atomic<uint64_t> openmp_threads;     // a bit for each thread number that has taken a share
extern std::atomic<int64_t> allocations;         // not counted under a sanitizer, which has its own malloc
extern std::atomic<int64_t> failing_allocation;  // the one with this count returns null

}  // namespace posenc::test
