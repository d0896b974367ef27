#pragma once

// What the keys of other models and other engines mean, as far as is needed to tell whether one repeats what is used.

#include <span>
#include <string_view>

#include "config/layers.h"

namespace posenc::config {

struct Repeat {
  std::string_view keys;  // with spaces between them
  bool (*agrees)(const Value& value, const RotarySpec& spec);
  bool is_of_sliding_layers = false;  // otherwise of the full ones
};

// A key that describes all layers at once.
struct LayerRepeat {
  std::string_view keys;
  bool (*agrees)(const Value& value, std::span<const Layer> layers);
};

// Null for a key whose meaning is unknown.
const Repeat* find_repeat(std::string_view key);
const LayerRepeat* find_layer_repeat(std::string_view key);

// What a key says on whether the model rotates at all.
enum class Switch { silent, on, off };
Switch switch_of(const Value& value);

// Whether a key such as position_embedding_type names what a family without rotation has.
bool names_encoding_of(const Family& family, const Value& value);

}  // namespace posenc::config
