#pragma once

// The kind of each layer, and the keys that it sees.

#include <compare>

#include "config/model.h"

namespace posenc::config {

// All that a layer's rotary encoding depends on.
struct LayerKind {
  bool full = true;            // attention, as against sliding
  std::string_view type = {};  // its key in rope_parameters
  int64_t head_dim = 0;        // these three where the file gives the layer its own
  double base = 0;
  double fraction = 0;

  auto operator<=>(const LayerKind&) const = default;
};

struct Layer : LayerKind {
  bool attends = true;
  bool rotates = true;
  bool causal = true;  // these three as in a LayerScheme, after read_windows()
  int64_t window = 0;
  int64_t chunk = 0;
};

std::vector<Layer> read_layers(const Model& model);
void read_windows(const Model& model, std::span<Layer> layers);

// Of an entry of layer_types, or of a list like it.
bool is_full_type(const LayerTypes& rule, const Field& type);

// The file's sliding_window, or 0.
int64_t sliding_window(const Model& model);

template <class Test>
std::vector<bool> layers_where(const Model& model, const Test& test) {
  std::vector<bool> passed(static_cast<size_t>(model.layer_count()));
  for (int64_t index = 0; index < model.layer_count(); ++index) passed[index] = test(index);
  return passed;
}

// The layers whose numbers are in a list, counted from `first`.
std::vector<bool> layers_in(const Model& model, const Field& list, int64_t first = 0);

// The period of the family's LayerTypes.
int64_t period_of(const Model& model);

}  // namespace posenc::config
