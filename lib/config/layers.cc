#include "config/layers.h"

#include "config/keys.h"

namespace posenc::config {
namespace {

Layer layer_of_type(std::string_view type, bool full) {
  Layer layer{{.full = full, .type = type}};
  layer.attends = layer.full || !is_among(type, kTypesWithoutAttention);
  return layer;
}

std::vector<Layer> layers_by_type(const Model& model) {
  const LayerTypes& rule = model.family.types;
  const Field types = model["layer_types"];
  std::vector<Layer> layers;
  if (rule.full == nullptr || !types) {
    const std::string_view full_name = split(rule.full_names)[0];
    const std::string_view other_name = split(rule.other_names)[0];
    for (const bool full : (rule.full == nullptr ? all_layers : rule.full)(model))
      layers.push_back(layer_of_type(full ? full_name : other_name, full));
    return layers;
  }
  // The layers that predict further tokens may have entries too.
  const int64_t extra = types.size() - model.layer_count();
  if (extra != 0 && extra != model["num_nextn_predict_layers"].integer_or(0, 0, kMaxLayers))
    types.fail("must have an entry for each of the " + std::to_string(model.layer_count()) + " layers");
  for (int64_t index = 0; index < model.layer_count(); ++index) {
    layers.push_back(layer_of_type(types[index].text(), is_full_type(rule, types[index])));
  }
  return layers;
}

void check_borrowed_types(const Model& model, std::span<const Layer> layers) {
  const Field types = model["layer_types"];
  for (int64_t index = 0; types && index < std::ssize(layers); ++index) {
    if (layers[index].rotates && types[index].is_text() && is_among(types[index].text(), kTypesWithoutAttention))
      types[index].fail("would be ignored: it is a layer without attention, which the named family does not have");
  }
}

bool is_causal(const Model& model) {
  switch (model.family.attention) {
    case Attention::causal: return model["is_causal"].flag_or(true);
    case Attention::causal_if_decoder: return model["is_decoder"].flag_or(false);
    case Attention::bidirectional: break;
  }
  return false;
}

}  // namespace

std::vector<Layer> read_layers(const Model& model) {
  const Family& family = model.family;
  std::vector<Layer> layers = layers_by_type(model);
  for (Layer& layer : layers) layer.rotates = layer.attends && family.encoding == Encoding::rotary;
  if (family.quirks.after_layers != nullptr && !model.file.self().failed()) family.quirks.after_layers(model, layers);
  if (model.identity.is_borrowed) check_borrowed_types(model, layers);
  if (const Object by_layer(model["per_layer_config"]); !by_layer.empty() && !by_layer.self().peek()->used)
    by_layer.self().fail("is not read for this model");
  return layers;
}

int64_t sliding_window(const Model& model) {
  const Window& rule = model.family.window;
  if (rule.in == Windowed::no_layer || model.in_file("sliding_window").is_null()) return 0;
  const bool is_borrowed = model.identity.is_borrowed;  // so the file has all there is to know of its window
  if ((rule.needs_switch || is_borrowed) && !model["use_sliding_window"].flag_or(is_borrowed)) return 0;
  return model["sliding_window"].integer_or(is_borrowed ? 0 : rule.size, 1, kMaxLength);
}

void read_windows(const Model& model, std::span<Layer> layers) {
  const bool causal = is_causal(model);
  const int64_t size = sliding_window(model);
  for (Layer& layer : layers) {
    layer.causal = causal;
    // A causal window counts the query's own key. One that looks both ways gives a distance.
    if (size != 0 && (!layer.full || model.family.window.in == Windowed::every_layer))
      layer.window = causal ? size : size + 1;
  }
  if (model.family.quirks.after_windows != nullptr) model.family.quirks.after_windows(model, layers);
}

bool is_full_type(const LayerTypes& rule, const Field& type) {
  const bool full = is_among(type.text(), rule.full_names);
  if (!full && !is_among(type.text(), rule.other_names))
    type.fail("is an unknown layer type, " + in_quotes(type.text()));
  return full;
}

std::vector<bool> layers_in(const Model& model, const Field& list, int64_t first) {
  std::vector<bool> found = no_layers(model);
  for (int64_t i = 0; i < list.size(); ++i) {
    if (const int64_t at = list[i].integer(first, kMaxLength) - first; at < model.layer_count()) found[at] = true;
  }
  return found;
}

int64_t period_of(const Model& model) {
  return model[model.family.types.key].integer_or(model.family.types.period, 1, kMaxLength);
}

std::vector<bool> all_layers(const Model& model) {
  return layers_where(model, [](int64_t) { return true; });
}

std::vector<bool> no_layers(const Model& model) {
  return layers_where(model, [](int64_t) { return false; });
}

std::vector<bool> last_of_period(const Model& model) {
  return layers_where(model, [period = period_of(model)](int64_t index) { return (index + 1) % period == 0; });
}

std::vector<bool> first_of_period(const Model& model) {
  return layers_where(model, [period = period_of(model)](int64_t index) { return index % period == 0; });
}

std::vector<bool> listed(const Model& model) {
  const Field list = model[model.family.types.key];
  return list ? layers_in(model, list) : all_layers(model);
}

std::vector<bool> unlisted(const Model& model) {
  std::vector<bool> layers = listed(model);
  layers.flip();
  return layers;
}

std::vector<bool> types_required(const Model& model) {
  model["layer_types"].size();  // fails unless it is a list
  return all_layers(model);
}

}  // namespace posenc::config
