#pragma once

#include "ops/input_layer/check.h"

namespace posenc::detail {

void plan_and_run(InputLayer& call, const Threads& threads);

}  // namespace posenc::detail
