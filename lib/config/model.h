#pragma once

#include "config/identify.h"
#include "posenc/config.h"

namespace posenc::config {

inline constexpr int64_t kMaxLength = int64_t{1} << 31;
inline constexpr int64_t kMaxLayers = 4096;  // far above any model's, and a bound on the work for a small file
inline constexpr const char* kNeedsLength = "is a schedule that depends on the sequence's length; give a length";

// Of a table's JSON, which may be empty.
Value parse_own(std::string_view json);

// Dots in the key lead into objects. An empty key is absent.
Field look_up(const Object& settings, std::string_view key);

// One stack's keys, seen through its family's names and defaults.
class Model {
 public:
  Model(const Identity& which, bool as_encoder = false);
  Model(const Model&) = delete;  // its fields point into it

  // The family's default where the file has no value.
  Field operator[](std::string_view key) const { return in_file(key).or_else(default_of(key)); }
  Field in_file(std::string_view key) const;
  Field default_of(std::string_view key) const { return file.self().with_value(&defaults_).member(key); }

  // One model's sizes say nothing of another's, so a borrowed family has no defaults for them.
  bool has_default_sizes() const {
    return !identity.is_borrowed && (family.source == Source::transformers || identity.row->sizes.layers != 0);
  }
  int64_t size(std::string_view key, int64_t by_default, int64_t least, int64_t most) const;
  int64_t hidden_size() const { return size("hidden_size", family.sizes.hidden, 1, kMaxLength); }
  int64_t heads() const { return size("num_attention_heads", family.sizes.heads, 1, kMaxLength); }
  int64_t max_positions() const { return size("max_position_embeddings", family.sizes.length, 1, kMaxLength); }
  int64_t layer_count() const { return layer_count_; }

  const Identity& identity;
  const Object& file;
  const bool is_encoder;
  const Family family;

 private:
  Value defaults_;
  Value names_;
  int64_t layer_count_ = 0;
};

// What the tables say of the model and its wrappers, as sentences.
std::vector<std::string> notes_on(const Model& model);
std::vector<std::string> left_out_of(const Model& model);

}  // namespace posenc::config
