#pragma once

#include <cstdint>

namespace posenc::detail {

// Highway's bits for the targets of core/target.h that this CPU and its OS can run. Highway's own answer would need its
// library, and would come from whichever version of that a process loads first.
int64_t cpu_targets();

}  // namespace posenc::detail
