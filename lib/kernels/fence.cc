// A file of its own, so that the tests can link a fence that counts its calls.

#include "core/highway_targets.h"

#include <hwy/cache_control.h>

#include "kernels/kernel.h"

void posenc::detail::fence_streaming_stores() { hwy::FlushStream(); }
