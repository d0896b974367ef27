#pragma once

#include "ops/input_layer/check.h"

namespace posenc::detail {

void run_input_layer(InputLayer& call, const Threads& threads);

}  // namespace posenc::detail
