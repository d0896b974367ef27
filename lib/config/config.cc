// The rotary encodings of a file's text model.

#include "posenc/config.h"

#include "config/audit.h"
#include "config/groups.h"
#include "config/input.h"
#include "config/readings.h"

namespace posenc {
namespace config {
namespace {

// Whether transformers' model of this type rotates under some settings. Its layers are then worth listing.
bool may_rotate(const Identity& identity) {
  return std::ranges::any_of(rows_of(identity.model_type), [&](const Family* row) {
    const Family family = completed(*row);
    return family.encoding == Encoding::rotary && (row == identity.row || family.source == Source::transformers);
  });
}

// The place of the group that has this reading's spec, which is added if it is new. Null stands for no rotation.
size_t join_group(std::vector<LayerGroup>& groups, const Reading* reading, const Model& model, Status& status) {
  const std::optional<RotarySpec> spec = reading != nullptr ? std::optional(reading->spec) : std::nullopt;
  auto group = std::ranges::find_if(groups, [&](const LayerGroup& each) { return agree(each.spec, spec); });
  if (group == groups.end()) group = groups.insert(group, {.layers = {}, .spec = spec});
  if (reading != nullptr) {
    if (!reading->lacks.empty() && status.ok())
      status = {StatusCode::unsupported, (reading->lacks[0] + "; use parse_positional_scheme").c_str()};
    for (const auto& notes : {reading->notes, notes_on(model), left_out_of(model)}) {
      for (const std::string& note : notes) add_once(group->notes, note);
    }
  }
  return group - groups.begin();
}

std::vector<LayerGroup> read_groups(const Object& file, const ConfigOptions& options, Status& status) {
  const Identity identity = identify(file, options.family);
  if (!status.ok()) return {};
  if (!may_rotate(identity)) {
    audit_without_rotary(identity);
    identity.settings["model_type"].fail("is " + in_quotes(identity.model_type) + ", which has no rotary encoding",
                                         StatusCode::no_rotary);
    return {};
  }
  const Model model(identity);
  if (status.ok()) status = check_layer(options.layer, model.layer_count());

  // Everything is read, even when one layer is asked for: only then is it known which keys go unused.
  const std::vector<Layer> layers = read_layers(model);
  Readings readings(model, layers, options.length);
  if (!readings.all().empty()) read_input(model);  // only so that the audit finds its keys used
  if (status.ok()) audit_rotary(model, layers, readings.all());

  std::vector<LayerGroup> groups;
  std::map<const Reading*, size_t> group_of;
  const int64_t last = options.layer.value_or(model.layer_count() - 1);
  for (int64_t index = options.layer.value_or(0); status.ok() && index <= last; ++index) {
    const Reading* reading = readings.checked(layers[index]);
    if (!group_of.contains(reading)) group_of[reading] = join_group(groups, reading, model, status);
    groups[group_of[reading]].layers.push_back(index);
  }
  return groups;
}

RotarySpec read_one_spec(const Object& file, const ConfigOptions& options, Status& status) {
  const std::vector<LayerGroup> groups = read_groups(file, options, status);
  if (!status.ok()) return {};
  if (groups.size() > 1) {
    status = invalid("layers 0 and " + std::to_string(groups[1].layers[0]) +
                     " differ in their rotary encoding; ask for one layer");
  } else if (!groups[0].spec) {
    const std::string subject = options.layer ? "layer " + std::to_string(*options.layer) : "this model";
    status = {StatusCode::no_rotary, (subject + " has no rotary encoding").c_str()};
  }
  return groups[0].spec.value_or(RotarySpec());
}

}  // namespace
}  // namespace config

Result<std::vector<LayerGroup>> parse_rotary_layers(std::string_view json, const ConfigOptions& options) {
  return config::read_file(json, options, config::read_groups);
}

Result<RotarySpec> parse_rotary_config(std::string_view json, const ConfigOptions& options) {
  return config::read_file(json, options, config::read_one_spec);
}

}  // namespace posenc
