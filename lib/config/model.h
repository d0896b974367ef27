#pragma once

#include "config/families.h"
#include "config/json.h"
#include "posenc/config.h"

namespace posenc::config {

inline constexpr int64_t kMaxLength = int64_t{1} << 31;

// A text model's keys, seen through its family's names and defaults.
class Model {
 public:
  Model(const Family& family, Object file, Status& status);

  // The family's default where the file has no value.
  Field operator[](std::string_view key) const { return in_file(key).or_else(defaults[key]); }
  Field in_file(std::string_view key) const;
  // The key under its usual name, where this family does not read it so.
  Field unread(std::string_view key) const;

  const Family& family;

 private:
  Document defaults_document_;
  Document keys_document_;

 public:
  const Object file;
  const Object defaults;
  const Object names;
  const int64_t layer_count;
};

struct Layer {
  int64_t index;
  bool rotates;
  bool full;              // attention, as against sliding
  std::string_view type;  // its key in rope_parameters
};

Layer read_layer(const Model& model, int64_t index);
RotarySpec read_spec(const Model& model, const Layer& layer, std::optional<int64_t> length);

}  // namespace posenc::config
