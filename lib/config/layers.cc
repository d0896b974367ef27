// Which layers rotate, and which are full attention.

#include <algorithm>

#include "config/model.h"

namespace posenc::config {
namespace {

enum class Kind { full, sliding, other };

Kind kind_of(const Field& type) {
  const auto among = [name = type.text()](std::initializer_list<std::string_view> names) {
    return std::find(names.begin(), names.end(), name) != names.end();
  };
  if (among({"full_attention", "attention", "hybrid", "qwen_sparse_attention"})) return Kind::full;
  if (among({"sliding_attention", "hybrid_sliding"})) return Kind::sliding;
  if (!among({"linear_attention", "mamba", "conv", "recurrent"}))
    type.fail("is an unknown layer type, \"" + std::string(type.text().substr(0, 40)) + "\"");
  return Kind::other;
}

bool holds(const Field& list, int64_t index) {
  for (int64_t i = 0; i < list.size(); ++i) {
    if (list[i].integer(0, kMaxLength) == index) return true;
  }
  return false;
}

bool ends_period(const Model& model, int64_t index) {
  const Layers& rule = model.family.layers;
  return (index + 1) % model[rule.key].integer_or(rule.period, 1, kMaxLength) == 0;
}

int64_t dense_layers(const Model& model) { return model["first_k_dense_replace"].integer_or(0, 0, kMaxLength); }
int64_t dense_period(const Model& model) {
  return model["prefix_dense_sliding_window_pattern"].integer_or(1, 1, kMaxLength);
}

bool is_full_by_default(const Model& model, int64_t index) {
  const Layers& rule = model.family.layers;
  if (rule.rotating == Rotating::sliding_or_dense) {
    return index < dense_layers(model) ? (index + 1) % dense_period(model) == 0
                                       : ends_period(model, index - dense_layers(model));
  }
  const Field list = model[rule.key];
  switch (rule.pattern) {
    case Pattern::every: return true;
    case Pattern::none: return false;
    case Pattern::first_of_period: return ends_period(model, index - 1);
    case Pattern::last_and_layer_0: return index == 0 || ends_period(model, index);
    case Pattern::listed: return !list || holds(list, index);
    case Pattern::cyclic: return kind_of(list[index % std::max<int64_t>(list.size(), 1)]) == Kind::full;
    case Pattern::required: return model["layer_types"].size() == 0;
    default: break;
  }
  // A model that rotates only its full layers has at least one.
  const bool lone_full =
      model.family.has(kNullBaseIsNone) && model.layer_count < rule.period && index == model.layer_count - 1;
  return lone_full || ends_period(model, index);
}

bool is_gate_open(const Model& model) {
  const Layers& rule = model.family.layers;
  const std::string_view open = rule.open;
  const Field gate = model[rule.gate];
  if (open == "true" || open == "false") return gate.flag_or(false) == (open == "true");
  return open.empty() || (gate && gate.text() == open);
}

bool rotates(const Model& model, int64_t index, Kind kind) {
  const Layers& rule = model.family.layers;
  switch (rule.rotating) {
    case Rotating::all: return true;
    case Rotating::full: return kind == Kind::full;
    case Rotating::sliding: return kind == Kind::sliding;
    case Rotating::sliding_if_windowed: return kind == Kind::sliding || model["sliding_window"].is_null();
    case Rotating::listed: return holds(model[rule.key], index);
    case Rotating::unlisted: return !holds(model[rule.key], index);
    case Rotating::own_base:
      return !model["layer_rope_theta"] || model["layer_rope_theta"][index].not_negative_or(1) != 0;
    case Rotating::flagged: {
      const Field flags = model["no_rope_layers"];
      return flags && flags.size() > 0 ? flags[index].integer(0, 1) == 1 : !ends_period(model, index);
    }
    case Rotating::sliding_or_dense: break;
  }
  const Field types = model["mlp_layer_types"];
  return kind == Kind::sliding ||
         ((types ? types[index].text() == "dense" : index < dense_layers(model)) && dense_period(model) == 1);
}

}  // namespace

Layer read_layer(const Model& model, int64_t index) {
  const Layers& rule = model.family.layers;
  const Field types = model["layer_types"];
  const bool by_type = rule.pattern != Pattern::every && rule.rotating != Rotating::flagged;
  Kind kind = Kind::full;
  std::string_view type;
  if (by_type && types && rule.pattern != Pattern::cyclic) {
    if (types.size() != model.layer_count)
      types.fail("must have an entry for each of the " + std::to_string(model.layer_count) + " layers");
    kind = kind_of(types[index]);
    type = types[index].text();
  } else if (by_type && !is_full_by_default(model, index)) {
    kind = Kind::sliding;
    type = "sliding_attention";
  }
  if (type.empty() || (rule.pattern == Pattern::last_and_final_layer && index == model.layer_count - 1)) {
    kind = Kind::full;
    type = model.defaults["full_type"] ? model.defaults["full_type"].text() : "full_attention";
  }
  const Field own_base = Object(model["rope_parameters"])["rope_theta"];
  const bool null_base =
      model.family.has(kNullBaseIsNone) && (own_base.is_null() || (!own_base && model["rope_theta"].is_null()));
  return {index, !null_base && is_gate_open(model) && rotates(model, index, kind), kind == Kind::full, type};
}

}  // namespace posenc::config
