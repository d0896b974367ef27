#pragma once

#include <string_view>
#include <vector>

#include "posenc/status.h"

namespace posenc {

POSENC_API const char* version();

struct Isa {
  const char* name;  // avx512bf16, avx512, avx2, neonbf16, neon or baseline
  bool supported;    // by this CPU
};

// The compiled targets, best first.
POSENC_API std::vector<Isa> isas();

// The target that calls run on: the best one, unless POSENC_ISA or set_isa() names another.
// While POSENC_ISA holds a bad name, this and every operation with a vector path fail.
POSENC_API Result<const char*> active_isa();

// Chooses the target for the whole process. A call in progress finishes on the one that it began with.
POSENC_API Status set_isa(std::string_view name);

}  // namespace posenc
