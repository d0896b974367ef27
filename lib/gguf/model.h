#pragma once

// The two halves of the reader: which kind each layer is (layers.cc), and how each kind rotates (specs.cc).

#include "config/field.h"
#include "gguf/architectures.h"
#include "posenc/gguf.h"

namespace posenc::gguf {

struct Model {
  const Architecture& architecture;
  config::Object keys;  // without the architecture's name
  const GgufMetadata& metadata;
  Status& status;  // the first failure; reads after it return something harmless
};

enum class LayerKind { unrotated, global, sliding };

// Without the layers that predict further tokens, which are no part of a forward pass.
std::vector<LayerKind> read_layers(const Model& model);

struct Specs {
  RotarySpec global;
  RotarySpec sliding;
  std::vector<std::string> notes;
};

Specs read_specs(const Model& model, std::optional<int64_t> length);

}  // namespace posenc::gguf
