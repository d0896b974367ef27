#pragma once

#include <cmath>

#include "posenc/scheme.h"
#include "support.h"

namespace posenc::test {

inline std::string config(const std::string& type, const std::string& keys = "") {
  return R"({"model_type": ")" + type + (keys.empty() ? "\"" : "\", ") + keys + "}";
}

inline RotarySpec spec_of(const std::string& json, const ConfigOptions& options = {}) {
  const Result<RotarySpec> spec = parse_rotary_config(json, options);
  succeeds(spec.status());
  return spec.value();
}

inline PositionalScheme scheme_of(const std::string& json, const ConfigOptions& options = {}) {
  const Result<PositionalScheme> scheme = parse_positional_scheme(json, options);
  succeeds(scheme.status());
  return scheme.value();
}

inline Values frequencies(const std::string& json, const ConfigOptions& options = {}) {
  const Rotary rotary = make(spec_of(json, options));
  return rotary.frequencies();
}

inline Status failure(const std::string& json, const ConfigOptions& options = {}) {
  return parse_rotary_config(json, options).status();
}

inline bool close(double got, double wanted) { return std::abs(got / wanted - 1) < 1e-6; }

// `item` that many times, with commas between.
inline std::string repeated(const std::string& item, int count) {
  std::string text = item;
  for (int i = 1; i < count; ++i) text.append(",").append(item);
  return text;
}

}  // namespace posenc::test
