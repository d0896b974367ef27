#pragma once

// All that posenc asks of an OpenMP runtime. Without one, there is never more than one thread.

#include <cstdint>

namespace posenc::detail {

// How many threads a call gets: at most `wanted` and, unless the caller named that count, as the host's settings allow.
int openmp_threads(int64_t wanted, bool named_by_caller);

// Calls body(context, index, count) on each of up to `count` threads.
using TeamBody = void (*)(const void* context, int index, int count);
void run_on_openmp(int count, TeamBody body, const void* context);

}  // namespace posenc::detail
