#pragma once

// The encodings that are not rotary: a stack's input layer, the order of its patches, and its layers' bias.

#include "config/model.h"
#include "posenc/scheme.h"

namespace posenc::config {

InputLayer read_input(const Model& model);
std::optional<PatchSpec> read_patches(const Model& model);

// A group that has only its bias, if the family has one.
LayerScheme read_bias(const Model& model, bool causal);

}  // namespace posenc::config
