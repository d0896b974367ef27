// Which layers rotate, and which are full attention.

#include <algorithm>
#include <charconv>

#include "config/keys.h"
#include "config/model.h"

namespace posenc::config {
namespace {

enum class Kind { full, sliding, other };

constexpr std::string_view kFullTypes = "full_attention attention hybrid qwen_sparse_attention";
constexpr std::string_view kSlidingTypes = "sliding_attention hybrid_sliding";
constexpr std::string_view kTypesWithoutAttention = "linear_attention mamba conv recurrent";

Kind kind_of(const Field& type) {
  if (is_among(type.text(), kFullTypes)) return Kind::full;
  if (is_among(type.text(), kSlidingTypes)) return Kind::sliding;
  if (!is_layer_type(type.text())) type.fail("is an unknown layer type, " + in_quotes(type.text()));
  return Kind::other;
}

class LayerReader {
 public:
  explicit LayerReader(const Model& model)
      : model_(model), rule_(model.family.layers), types_(model["layer_types"]), is_on_(rotation_is_on()) {}

  std::vector<Layer> read() {
    std::vector<Layer> layers;
    for (int64_t index = 0; index < model_.layer_count && !types_.failed(); ++index) layers.push_back(layer(index));
    read_own_head_dims(layers);
    return layers;
  }

 private:
  bool rotation_is_on() const {
    if (model_.family.has(kNullBaseIsNone)) {
      const Field own_base = Object(model_["rope_parameters"])["rope_theta"];
      if (own_base.is_null() || (!own_base && model_["rope_theta"].is_null())) return false;
    }
    return is_gate_open(model_.family, model_.file);
  }

  // Whether the family's list of layers holds this one. The list is read once.
  bool is_listed(int64_t index) {
    if (listed_.empty()) {
      listed_.resize(static_cast<size_t>(model_.layer_count));
      const Field list = model_[rule_.key];
      for (int64_t i = 0; i < list.size(); ++i) {
        if (const int64_t at = list[i].integer(0, kMaxLength); at < model_.layer_count) listed_[at] = true;
      }
    }
    return listed_[index];
  }

  bool ends_period(int64_t index) const {
    return (index + 1) % model_[rule_.key].integer_or(rule_.period, 1, kMaxLength) == 0;
  }

  int64_t dense_layers() const { return model_["first_k_dense_replace"].integer_or(0, 0, kMaxLength); }
  int64_t dense_period() const { return model_["prefix_dense_sliding_window_pattern"].integer_or(1, 1, kMaxLength); }

  bool is_full_by_default(int64_t index) {
    if (rule_.rotating == Rotating::sliding_or_dense)
      return index < dense_layers() ? (index + 1) % dense_period() == 0 : ends_period(index - dense_layers());
    const Field list = model_[rule_.key];
    switch (rule_.pattern) {
      case Pattern::every: return true;
      case Pattern::none: return false;
      case Pattern::first_of_period: return ends_period(index - 1);
      case Pattern::last_and_layer_0: return index == 0 || ends_period(index);
      case Pattern::listed: return !list || is_listed(index);
      case Pattern::cyclic: return kind_of(list[index % std::max<int64_t>(list.size(), 1)]) == Kind::full;
      case Pattern::required: return types_.size() == 0;
      default: break;
    }
    // A model that rotates only its full layers has at least one.
    const bool lone_full =
        model_.family.has(kNullBaseIsNone) && model_.layer_count < rule_.period && index == model_.layer_count - 1;
    return lone_full || ends_period(index);
  }

  bool is_flagged(int64_t index) const {
    const Field flags = model_["no_rope_layers"];
    if (!flags || flags.size() == 0) return !ends_period(index);
    model_[rule_.key].pass_over();
    return flags[index].integer(0, 1) == 1;
  }

  double own_base(int64_t index) const {
    const Field bases = model_["layer_rope_theta"];
    if (rule_.rotating != Rotating::own_base || !bases) return 0;
    return bases[index] ? bases[index].not_negative_or(1) : bases[index].positive();
  }

  bool rotates(int64_t index, Kind kind) {
    switch (rule_.rotating) {
      case Rotating::all: return true;
      case Rotating::full: return kind == Kind::full;
      case Rotating::sliding: return kind == Kind::sliding;
      case Rotating::sliding_if_windowed: return kind == Kind::sliding || model_["sliding_window"].is_null();
      case Rotating::listed: return is_listed(index);
      case Rotating::unlisted: return !is_listed(index);
      case Rotating::own_base: return !model_["layer_rope_theta"] || own_base(index) != 0;
      case Rotating::flagged: return is_flagged(index);
      case Rotating::sliding_or_dense: break;
    }
    const Field types = model_["mlp_layer_types"];
    return kind == Kind::sliding ||
           ((types ? types[index].text() == "dense" : index < dense_layers()) && dense_period() == 1);
  }

  Layer layer(int64_t index) {
    Kind kind = Kind::full;
    std::string_view type;
    if (rule_.has_types() && types_ && rule_.pattern != Pattern::cyclic) {
      if (types_.size() != model_.layer_count)
        types_.fail("must have an entry for each of the " + std::to_string(model_.layer_count) + " layers");
      kind = kind_of(types_[index]);
      type = types_[index].text();
    } else if (rule_.has_types() && !is_full_by_default(index)) {
      kind = Kind::sliding;
      type = "sliding_attention";
    }
    if (type.empty() || (rule_.pattern == Pattern::last_and_final_layer && index == model_.layer_count - 1)) {
      kind = Kind::full;
      type = model_.defaults["full_type"] ? model_.defaults["full_type"].text() : "full_attention";
    }
    const bool turns = is_on_ && rotates(index, kind);
    if (turns && model_.is_borrowed && types_ && types_[index].is_text() &&
        is_among(types_[index].text(), kTypesWithoutAttention)) {
      types_[index].fail("would be ignored: it is a layer without attention, which the named family does not have");
    }
    return {.rotates = turns, .full = kind == Kind::full, .type = type, .base = own_base(index)};
  }

  void read_own_head_dims(std::vector<Layer>& layers) const {
    const Object by_layer(model_["per_layer_config"]);
    if (by_layer.empty()) return;
    if (!model_.family.has(kGlobalHead)) return by_layer.self().fail("is not read for this model");
    for (const Value& entry : by_layer.self().peek()->items) {
      size_t index = layers.size();
      std::from_chars(entry.key.data(), entry.key.data() + entry.key.size(), index);
      if (index < layers.size())
        layers[index].head_dim = Object(by_layer[entry.key])["head_dim"].integer_or(0, 2, kMaxChannels);
    }
  }

  const Model& model_;
  const Layers& rule_;
  const Field types_;
  const bool is_on_;
  std::vector<bool> listed_;
};

}  // namespace

bool is_layer_type(std::string_view name) {
  return is_among(name, kFullTypes) || is_among(name, kSlidingTypes) || is_among(name, kTypesWithoutAttention);
}

bool is_gate_open(const Family& family, const Object& settings) {
  const std::string_view open = family.layers.open;
  if (open.empty()) return true;
  const Field gate = settings[family.layers.gate];
  if (open == "true" || open == "false") return gate.flag_or(false) == (open == "true");
  return gate && gate.text() == open;
}

std::vector<Layer> read_layers(const Model& model) { return LayerReader(model).read(); }

}  // namespace posenc::config
