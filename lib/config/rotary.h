#pragma once

// One kind of layer's keys, turned into a RotarySpec in steps that a family's quirks may replace.

#include "config/layers.h"

namespace posenc::config {

// What the file says of one kind of rotating layer.
struct Reading {
  LayerKind layer;
  RotarySpec spec = {};
  std::vector<std::string> notes = {};     // where transformers would differ
  std::vector<std::string> lacks = {};     // without which the spec would give a wrong result
  std::optional<Field> needs_length = {};  // the key that asks for a length, when the caller gave none
};

Reading read_rotary(const Model& model, const LayerKind& layer, std::optional<int64_t> length);

struct Draft : Reading {
  const Model& model;
  const std::optional<int64_t> length;
  Object own;                                  // the layer's rope_parameters
  std::optional<int64_t> trained_length = {};  // in place of max_position_embeddings

  Field type_field() const { return own["rope_type"].or_else(own["type"]); }
  std::string_view schedule() const;  // under its usual name
  int64_t max_positions() const { return trained_length ? *trained_length : model.max_positions(); }
  int64_t original_length() const;
  int64_t length_for(const Field& key);
  void note(const Field& key, const std::string& what_transformers_does);
};

// The steps, in order.
void read_parameters(Draft& draft);
void read_head(Draft& draft);
void read_base(Draft& draft);
void read_span(Draft& draft);
void read_scaling(Draft& draft);

// For the steps and the quirks.
int64_t divided_head_dim(const Model& model, int64_t hidden);
void set_span(Draft& draft, const Field& key, double fraction);
std::vector<int64_t> read_sections(const Field& list);  // three of them
void refuse_null(const Field& field);

}  // namespace posenc::config
