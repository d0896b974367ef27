#pragma once

// What the readers share in answering with groups of layers.

#include <algorithm>
#include <new>
#include <tuple>

#include "config/keys.h"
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
    return std::tie(r.head_dim, r.rotary_dim, r.base, r.frequencies, r.divisors, r.axes.sections, r.axes.pair_axes,
                    s.schedule, s.factor, s.original_length, s.attention_factor, s.beta_fast, s.beta_slow, s.truncate,
                    s.mscale, s.mscale_all_dim, s.low_freq_factor, s.high_freq_factor, s.short_factors, s.long_factors,
                    s.fraction);
  };
  return a && b ? fields(*a) == fields(*b) : a.has_value() == b.has_value();
}

inline void add_once(std::vector<std::string>& sentences, const std::string& sentence) {
  if (std::ranges::count(sentences, sentence) == 0) sentences.push_back(sentence);
}

// Parses the file, and returns what read() makes of it, unless that failed. Nothing is thrown.
template <class Answer>
Result<Answer> read_file(std::string_view json, const ConfigOptions& options,
                         Answer (*read)(const Object&, const ConfigOptions&, Status&)) try {
  if (const Status length = check_length(options.length); !length.ok()) return length;
  Value tree;
  Status status = parse(json, keep_of, tree);
  if (!status.ok()) return status;
  Answer answer = read(Object(Field(&tree, "", status)), options, status);
  if (!status.ok()) return status;
  return answer;
} catch (const std::bad_alloc&) {
  return Status(StatusCode::out_of_memory, "out of memory while reading the config");
}

}  // namespace posenc::config
