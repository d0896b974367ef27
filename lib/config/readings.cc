#include "config/readings.h"

namespace posenc::config {

Readings::Readings(const Model& model, std::span<const Layer> layers, std::optional<int64_t> length)
    : file_(model.file.self()) {
  int64_t pairs = 0;
  for (const Layer& layer : layers) {
    if (file_.failed()) break;
    if (!layer.rotates || !places_.emplace(layer, all_.size()).second) continue;
    all_.push_back(read_rotary(model, layer, length));
    pairs += all_.back().spec.rotary_dim / 2;
    if (pairs > kMaxPairs) {
      model.file[layer.base != 0 ? "layer_rope_theta" : "per_layer_config"].fail(kTooManyPairs,
                                                                                 StatusCode::unsupported);
    }
  }
  is_checked_.resize(all_.size());
}

const Reading* Readings::checked(const Layer& layer) {
  if (!layer.rotates || file_.failed()) return nullptr;
  const size_t place = places_.at(layer);
  const Reading& reading = all_[place];
  if (is_checked_[place]) return &reading;
  is_checked_[place] = true;
  if (reading.needs_length) {
    reading.needs_length->fail(kNeedsLength, StatusCode::invalid_argument);
  } else if (const Status made = Rotary::create(reading.spec).status(); !made.ok()) {
    file_.fail(made);
  }
  return &reading;
}

}  // namespace posenc::config
