#pragma once

#include <functional>

#include "cases/call.h"
#include "posenc/c_api.h"

namespace posenc::cases {

// The same call through the C interface, with its handles and structs made ahead of time.
std::function<posenc_status()> through_c(const Call& call, Threads threads = {});

// The same for a run of its plan. The verb is rotate or rotate_qk.
std::function<posenc_status()> planned_through_c(const Call& call, Threads threads = {});

}  // namespace posenc::cases
