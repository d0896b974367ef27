#pragma once

// What the config and GGUF readers share in answering with groups of layers.

#include <tuple>

#include "config/model.h"
#include "posenc/config.h"

namespace posenc::config {

inline Status invalid(const std::string& message) { return {StatusCode::invalid_argument, message.c_str()}; }

inline Status check_length(std::optional<int64_t> length) {
  if (!length || (*length >= 1 && *length <= kMaxLength)) return {};
  return invalid("length is " + std::to_string(*length) + "; it must be in [1, 2^31]");
}

inline Status check_layer(std::optional<int64_t> layer, int64_t count) {
  if (!layer || (*layer >= 0 && *layer < count)) return {};
  return invalid("layer is " + std::to_string(*layer) + "; the model has " + std::to_string(count) + " layers");
}

// Compares the fields that can differ from layer to layer.
inline bool agree(const std::optional<RotarySpec>& a, const std::optional<RotarySpec>& b) {
  const auto fields = [](const RotarySpec& r) {
    const Scaling& s = r.scaling;
    return std::tie(r.head_dim, r.rotary_dim, r.base, r.divisors, s.schedule, s.factor, s.original_length,
                    s.attention_factor, s.beta_fast, s.beta_slow, s.truncate, s.mscale, s.mscale_all_dim,
                    s.low_freq_factor, s.high_freq_factor, s.short_factors, s.long_factors, s.fraction);
  };
  return a && b ? fields(*a) == fields(*b) : a.has_value() == b.has_value();
}

}  // namespace posenc::config
