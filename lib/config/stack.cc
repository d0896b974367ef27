#include "config/stack.h"

#include "config/audit.h"
#include "config/groups.h"
#include "config/input.h"
#include "config/readings.h"

namespace posenc::config {
namespace {

// Every layer of a stack has the same bias.
bool agree(const LayerScheme& a, const LayerScheme& b) {
  const auto fields = [](const LayerScheme& group) { return std::tie(group.attends, group.window, group.chunk); };
  return fields(a) == fields(b) && config::agree(a.rotary, b.rotary);
}

LayerScheme scheme_of(const Layer& layer, const Reading* reading, const Readings& readings, const LayerScheme& bias) {
  if (!layer.attends) return {.attends = false};
  LayerScheme group = bias;
  group.causal = layer.causal;
  group.window = layer.window;
  group.chunk = layer.chunk;
  if (reading != nullptr) {
    group.rotary = reading->spec;
  } else if (!readings.all().empty()) {
    group.query_scale = readings.all()[0].spec.unrotated_query_scale;
  }
  return group;
}

// transformers would trim its cache to such a window, though the model's own attention has none.
void report_unused_windows(const Model& model, const Object& settings, bool is_known, PositionalScheme& scheme) {
  if (const Field on = settings["use_sliding_window"]; on && on.peek()->is_flag(false)) return;
  for (const char* key : {"attention_chunk_size", "sliding_window", "sliding_window_size", "window_size"}) {
    const Field field = settings[key];
    if (!field || field.peek()->used || is_leftover(model.family.leftovers, *field.peek())) continue;
    const std::string type(model.identity.model_type);
    if (!is_known) {
      scheme.left_out.push_back(field.name() + " is not read for " + type);
    } else if (model.family.left_out.empty()) {  // which would say what it is for
      scheme.notes.push_back(field.name() + " is not used by the attention of " + type);
    }
  }
}

}  // namespace

void add_stack(const Model& model, const ConfigOptions& options, PositionalScheme& scheme) {
  const Field& file = model.file.self();
  std::vector<Layer> layers = read_layers(model);
  if (file.failed()) return;
  read_windows(model, layers);
  Readings readings(model, layers, options.length);
  const LayerScheme bias = read_bias(model, layers[0].causal);
  Stack stack{.path = file.name(),
              .model_type = std::string(model.identity.model_type),
              .is_encoder = model.is_encoder,
              .skips_masked = model.family.input.value_or(Input()).padding == Padding::by_mask,
              .patches = read_patches(model),
              .input = read_input(model)};
  if (!file.failed()) audit_rotary(model, layers, readings.all());
  if (!file.failed() && readings.all().empty()) audit_other_encodings(model);
  report_unused_windows(model, model.file, !model.identity.is_borrowed, scheme);
  for (const Level& level : model.identity.levels) {
    if (level.wrapper == nullptr) report_unused_windows(model, level.settings, false, scheme);
  }

  const int64_t last = options.layer.value_or(model.layer_count() - 1);
  for (int64_t index = options.layer.value_or(0); !file.failed() && index <= last; ++index) {
    const Reading* reading = readings.checked(layers[index]);
    LayerScheme own = scheme_of(layers[index], reading, readings, bias);
    auto group = std::ranges::find_if(stack.groups, [&](const LayerScheme& each) { return agree(each, own); });
    if (group == stack.groups.end()) group = stack.groups.insert(group, std::move(own));
    group->layers.push_back(index);
    if (reading == nullptr) continue;
    if (std::ssize(stack.groups) * (reading->spec.rotary_dim / 2) > kMaxPairs)
      model["sliding_window"].fail(kTooManyPairs, StatusCode::unsupported);
    for (const std::string& note : reading->notes) add_once(scheme.notes, note);
    for (const std::string& lack : reading->lacks) add_once(scheme.left_out, lack);
  }
  for (const std::string& note : notes_on(model)) add_once(scheme.notes, note);
  for (const std::string& part : left_out_of(model)) add_once(scheme.left_out, part);
  scheme.stacks.push_back(std::move(stack));
}

}  // namespace posenc::config
