#pragma once

#include <map>

#include "config/rotary.h"

namespace posenc::config {

// Over all of a stack's distinct encodings: 256 pairs for each of the most layers. Making each takes time, and a small
// file could otherwise ask for thousands of the widest.
inline constexpr int64_t kMaxPairs = 256 * kMaxLayers;
inline constexpr const char* kTooManyPairs = "asks for distinct encodings past the limit of 1,048,576 pairs in all";

// Each kind of rotating layer, read once however many layers are of it.
class Readings {
 public:
  Readings(const Model& model, std::span<const Layer> layers, std::optional<int64_t> length);

  std::span<const Reading> all() const { return all_; }

  // Null for a layer that does not rotate. It fails the file if the reading needs a length, or create() would refuse
  // it.
  const Reading* checked(const Layer& layer);

 private:
  const Field& file_;
  std::vector<Reading> all_;
  std::vector<bool> is_checked_;
  std::map<LayerKind, size_t> places_;
};

}  // namespace posenc::config
