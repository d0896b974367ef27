#pragma once

#include "config/model.h"
#include "posenc/scheme.h"

namespace posenc::config {

// Adds the stack to the scheme, with its notes and what it leaves out.
void add_stack(const Model& model, const ConfigOptions& options, PositionalScheme& scheme);

}  // namespace posenc::config
