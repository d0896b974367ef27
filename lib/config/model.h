#pragma once

#include "config/families.h"
#include "config/field.h"
#include "posenc/config.h"

namespace posenc::config {

inline constexpr int64_t kMaxLength = int64_t{1} << 31;
inline constexpr int64_t kMaxLayers = 4096;  // far above any model's, and a bound on the work for a small file

// Where a file describes its text model, and as what.
struct TextModel {
  const Family* family = nullptr;    // null after a failure
  const Wrapper* wrapper = nullptr;  // null for a text model alone
  Object settings;
  bool is_nested = false;    // the settings are not the whole file
  bool is_borrowed = false;  // the caller named a family that is not the file's own
};

// `asked` is the family that the caller named, if any.
TextModel identify(const Object& file, std::string_view asked);

// A text model's keys, seen through its family's names and defaults.
class Model {
 public:
  Model(const TextModel& text, Status& status);

  // The family's default where the file has no value.
  Field operator[](std::string_view key) const { return in_file(key).or_else(defaults[key]); }
  Field in_file(std::string_view key) const;

  // A size of the model. One model's sizes say nothing of another's, so a borrowed family has no default.
  int64_t size(std::string_view key, int64_t by_default, int64_t least, int64_t most) const;

  const Family& family;
  const Wrapper* const wrapper;
  const bool is_nested;
  const bool is_borrowed;

 private:
  Value defaults_tree_;
  Value names_tree_;

 public:
  const Object file;
  const Object defaults;
  const Object names;
  const int64_t layer_count;
};

struct Layer {
  bool rotates;
  bool full;              // attention, as against sliding
  std::string_view type;  // its key in rope_parameters
  int64_t head_dim = 0;   // where the file gives this layer one of its own
  double base = 0;        // likewise

  auto operator<=>(const Layer&) const = default;
};

std::vector<Layer> read_layers(const Model& model);
bool is_layer_type(std::string_view name);

// Whether the key that turns a family's rotation on or off, if it has one, leaves it on.
bool is_gate_open(const Family& family, const Object& settings);

// What the file says of one kind of rotating layer.
struct Reading {
  Layer layer;
  RotarySpec spec = {};
  std::vector<std::string> notes = {};     // where transformers would differ
  std::optional<Field> needs_length = {};  // the key that asks for a length, when the caller gave none
};

Reading read_spec(const Model& model, const Layer& layer, std::optional<int64_t> length);

}  // namespace posenc::config
