#include "config/layers.h"

#include <algorithm>
#include <charconv>

#include "config/keys.h"
#include "config/quirks/quirks.h"

namespace posenc::config {
namespace {

int64_t checked_count(const Field& key, int64_t count) {
  if (count < 1 || count > kMaxLayers) key.fail("must give from 1 to 4096 layers");
  return std::clamp<int64_t>(count, 1, kMaxLayers);
}

int64_t dense_layers(const Model& model) { return model["first_k_dense_replace"].integer_or(0, 0, kMaxLength); }
int64_t dense_period(const Model& model) {
  return model["prefix_dense_sliding_window_pattern"].integer_or(1, 1, kMaxLength);
}

bool is_at_offset(const Model& model, int64_t index) {
  const int64_t period = period_of(model);
  return index % period == model["attn_layer_offset"].integer_or(4, 0, kMaxLength);
}

// An entry of layer_rope_theta, where 0 means no rotation.
double listed_base(const Field& base) { return base ? base.not_negative_or(1) : base.positive(); }

// Calls visit(layer, its object) for each entry of per_layer_config.
template <class Visit>
void for_layer_configs(const Model& model, Layers layers, const Visit& visit) {
  const Object by_layer(model["per_layer_config"]);
  if (by_layer.empty()) return;
  by_layer.self().pass_over();
  for (const Value& entry : by_layer.self().peek()->items) {
    size_t index = layers.size();
    std::from_chars(entry.key.data(), entry.key.data() + entry.key.size(), index);
    if (index < layers.size()) visit(layers[index], Object(by_layer[entry.key]));
  }
}

}  // namespace

int64_t length_of_list(const Model& model) {
  const Field list = model[model.family.types.key];
  return list ? checked_count(list, list.size()) : model.family.sizes.layers;
}

int64_t flux_layer_count(const Model& model) {
  const Field single = model["num_single_layers"];
  const int64_t double_layers = model["num_layers"].integer(0, kMaxLayers);
  return checked_count(single, double_layers + single.integer(0, kMaxLayers));
}

int64_t nemotron_h_layer_count(const Model& model) {
  const Field types = model["layer_types"];
  const Field pattern = model["hybrid_override_pattern"];
  return types ? checked_count(types, types.size()) : checked_count(pattern, std::ssize(pattern.text()));
}

Flags before_max_window_layers(const Model& model) {
  const int64_t count = model["max_window_layers"].integer_or(model.family.types.period, 0, kMaxLength);
  return layers_where(model, [&](int64_t index) { return index < count; });
}

Flags qwen2_moe_types(const Model& model) {
  const Flags early = before_max_window_layers(model);
  return layers_where(model, [&](int64_t index) { return index % 2 == 1 || !early[index]; });
}

Flags by_repeating_list(const Model& model) {
  const LayerTypes& rule = model.family.types;
  const Field list = model[rule.key];
  return layers_where(
      model, [&](int64_t index) { return is_full_type(rule, list[index % std::max<int64_t>(list.size(), 1)]); });
}

Flags cohere2_moe_types(const Model& model) {
  const int64_t dense = dense_layers(model);
  return layers_where(model, [&](int64_t index) {
    return index < dense ? (index + 1) % dense_period(model) == 0 : (index - dense + 1) % period_of(model) == 0;
  });
}

// The compressed layers count as full.
Flags deepseek_v4_types(const Model& model) {
  const Field ratios = model["compress_ratios"];
  return layers_where(model, [&](int64_t index) { return !ratios || ratios[index].integer(0, kMaxLength) != 0; });
}

// attention_types is [[list, repeats], ...], and attention_layers spells it out.
Flags gpt_neo_types(const Model& model) {
  const Field runs = model["attention_types"];
  Flags full;
  for (int64_t run = 0; run < runs.size() && !runs.failed(); ++run) {
    const Field list = runs[run][0];
    const int64_t length = list.size();
    const int64_t count = length * runs[run][1].integer(0, kMaxLayers);
    for (int64_t i = 0; i < count && std::ssize(full) <= model.layer_count(); ++i)
      full.push_back(is_full_type(model.family.types, list[i % length]));
  }
  if (std::ssize(full) != model.layer_count()) runs.fail("must have an entry for each layer");
  full.resize(static_cast<size_t>(model.layer_count()));
  return full;
}

Flags jamba_types(const Model& model) {
  return layers_where(model, [&](int64_t index) { return is_at_offset(model, index); });
}

Flags zamba_types(const Model& model) {
  return layers_where(model,
                      [&](int64_t index) { return index == 2 || (index > 2 && is_at_offset(model, index - 3)); });
}

Flags kimi_linear_types(const Model& model) {
  if (const Field list = model["linear_attn_config.full_attn_layers"]) return layers_in(model, list, 1);
  Flags full = first_of_period(model);
  full[0] = false;
  return full;
}

Flags last_of_period_and_final(const Model& model) {
  Flags full = last_of_period(model);
  full.back() = true;
  return full;
}

Flags mimo_types(const Model& model) {
  Flags full = last_of_period(model);
  full[0] = true;
  return full;
}

Flags nemotron_h_types(const Model& model) {
  const std::string_view pattern = model["hybrid_override_pattern"].text();
  if (pattern.find_first_not_of("*-EM") != std::string_view::npos)
    model["hybrid_override_pattern"].fail("must have only the letters *, -, E and M");
  return layers_where(model, [&](int64_t index) { return index < std::ssize(pattern) && pattern[index] == '*'; });
}

// It has at least one full layer.
Flags olmo_hybrid_types(const Model& model) {
  return (model.layer_count() < period_of(model) ? last_of_period_and_final : last_of_period)(model);
}

Flags period_from_the_end(const Model& model) {
  const Flags forwards = first_of_period(model);
  return {forwards.rbegin(), forwards.rend()};
}

// In no_rope_layers, 1 means rotate.
Flags unrotated_by_flags(const Model& model) {
  const Field flags = model["no_rope_layers"];
  if (!flags || flags.size() == 0) return last_of_period(model);
  model[model.family.types.key].pass_over();
  return layers_where(model, [&](int64_t index) { return flags[index].integer(0, 1) == 0; });
}

Flags rotating_by_flags(const Model& model) {
  Flags flags = unrotated_by_flags(model);
  flags.flip();
  return flags;
}

void flagged_layers_rotate(const Model& model, Layers layers) {
  const Flags flags = rotating_by_flags(model);
  for (size_t i = 0; i < layers.size(); ++i) layers[i].rotates = flags[i];
}

void sliding_layers_rotate(const Model& /*model*/, Layers layers) {
  for (Layer& layer : layers) layer.rotates = !layer.full;
}

void exaone4_layers(const Model& model, Layers layers) {
  if (!model["sliding_window"].is_null()) sliding_layers_rotate(model, layers);
}

// The dense layers rotate too, when their own period is 1.
void cohere2_moe_layers(const Model& model, Layers layers) {
  const Field types = model["mlp_layer_types"];
  for (int64_t i = 0; i < std::ssize(layers); ++i) {
    const bool is_dense = types ? types[i].text() == "dense" : i < dense_layers(model);
    layers[i].rotates = !layers[i].full || (is_dense && dense_period(model) == 1);
  }
}

void deepseek_v4_layers(const Model& /*model*/, Layers layers) {
  for (Layer& layer : layers) layer.type = layer.full ? "compress" : "main";
}

void gemma4_layers(const Model& model, Layers layers) {
  layers.back().full = true;  // whatever layer_types says
  layers.back().type = "full_attention";
  for (Layer& layer : layers) {
    if (layer.full && model["per_layer_config"].peek() == nullptr)
      layer.head_dim = model["global_head_dim"].integer(2, kMaxChannels);
  }
  for_layer_configs(model, layers, [](Layer& layer, const Object& own) {
    layer.head_dim = own["head_dim"].integer_or(0, 2, kMaxChannels);
  });
}

void granite_swa_layers(const Model& model, Layers layers) {
  const Field bases = model["layer_rope_theta"];
  for (int64_t i = 0; bases && i < std::ssize(layers); ++i) {
    layers[i].base = listed_base(bases[i]);
    layers[i].rotates = layers[i].base != 0;
  }
}

// The list only says which layers rotate.
void muse_glimmer_layers(const Model& model, Layers layers) {
  const Field bases = model["layer_rope_theta"];
  const Flags unrotated = period_from_the_end(model);
  for (int64_t i = 0; i < std::ssize(layers); ++i)
    layers[i].rotates = bases ? listed_base(bases[i]) != 0 : !unrotated[i];
}

// Every other sliding layer has a longer window, unless the file gives each layer's.
void neomme_layers(const Model& model, Layers layers) {
  constexpr int64_t kLongerDistance = 1024;
  const bool is_given = model["per_layer_config"].peek() != nullptr;
  const int64_t usual = model["sliding_window"].integer(1, kMaxLength);
  int64_t sliding = 0;
  for (Layer& layer : layers) {
    if (is_given) {
      layer.window = usual;
    } else if (!layer.full) {
      layer.window = sliding++ % 2 == 1 ? kLongerDistance : usual;
    }
  }
  for_layer_configs(model, layers, [](Layer& layer, const Object& own) {
    if (own["sliding_window"].peek() != nullptr) layer.window = own["sliding_window"].integer_or(0, 1, kMaxLength);
  });
  for (Layer& layer : layers) layer.window += layer.window != 0 ? 1 : 0;  // from a distance
}

void null_parameters_do_not_rotate(const Model& model, Layers layers) {
  for (Layer& layer : layers) layer.rotates = !Object(model["rope_parameters"])[layer.type].is_null();
}

// A null base turns the rotation off.
void olmo_hybrid_layers(const Model& model, Layers layers) {
  const Field own_base = Object(model["rope_parameters"])["rope_theta"];
  if (!own_base.is_null() && (own_base || !model["rope_theta"].is_null())) return;
  for (Layer& layer : layers) layer.rotates = false;
}

// The base and the partial factor may be lists by layer, of which transformers reads the first entry of each type.
void step3p5_layers(const Model& model, Layers layers) {
  const auto read = [&](const Field& list, double LayerKind::* field) {
    for (int64_t i = 0; i < std::ssize(layers); ++i) {
      layers[i].*field = list[i].positive();
      if (layers[i].*field != (*std::ranges::find(layers, layers[i].type, &Layer::type)).*field)
        list[i].fail("would be ignored by some engines and not by others; layers of one type must agree");
    }
  };
  if (model.file["rope_theta"].is_list()) read(model.file["rope_theta"], &LayerKind::base);
  if (model["partial_rotary_factors"]) read(model["partial_rotary_factors"], &LayerKind::fraction);
  const Field scaled = model["yarn_only_types"];
  if (scaled && scaled.size() != 0 && (scaled.size() > 1 || scaled[0].text() != "full_attention"))
    scaled.fail("would be ignored by some engines and not by others; it must be full_attention alone");
}

}  // namespace posenc::config
