#include "posenc/gguf.h"

#include <algorithm>
#include <new>

#include "config/groups.h"
#include "gguf/keys.h"
#include "gguf/model.h"

namespace posenc {
namespace gguf {
namespace {

using config::Field;
using config::in_quotes;

Status failure(StatusCode code, const std::string& message) { return {code, message.c_str()}; }

// general.architecture, if the file holds a model.
std::string architecture_of(const GgufMetadata& metadata, Status& status) {
  const config::Value values = keys_under(metadata, "general", status);
  const config::Object general(Field(&values, "general", status));
  const Field type = general["type"];
  const Field name = general["architecture"];
  if (name.is_text() && name.text() == "clip") {
    name.fail("is \"clip\": this is a vision or audio projector (mmproj); read the text model's file",
              StatusCode::unsupported);
  }
  if (type && type.text() != "model") {
    type.fail("is " + in_quotes(type.text()) + (type.text() == "adapter" ? ", such as a LoRA" : "") +
                  "; read the file of the model that it goes with",
              StatusCode::unsupported);
  }
  if (!name && metadata.numbers.contains("split.no")) name.fail("is missing; a split model has it in its first part");
  return std::string(name.text());
}

Result<std::vector<LayerGroup>> group_layers(const std::vector<LayerKind>& kinds, Specs specs,
                                             std::optional<int64_t> only) {
  if (const Status layer = config::check_layer(only, std::ssize(kinds)); !layer.ok()) return layer;
  if (std::ranges::count(kinds, LayerKind::unrotated) == 0)
    specs.global.unrotated_query_scale = specs.sliding.unrotated_query_scale = {};
  const bool alike = config::agree(specs.global, specs.sliding);

  std::vector<LayerGroup> groups;
  std::map<LayerKind, size_t> places;
  for (int64_t layer = only.value_or(0); layer <= only.value_or(std::ssize(kinds) - 1); ++layer) {
    const LayerKind kind = alike && kinds[layer] == LayerKind::sliding ? LayerKind::global : kinds[layer];
    if (places.emplace(kind, groups.size()).second) {
      LayerGroup& group = groups.emplace_back();
      if (kind != LayerKind::unrotated) {
        group.spec = kind == LayerKind::sliding ? specs.sliding : specs.global;
        group.notes = specs.notes;
        if (const Status made = Rotary::create(*group.spec).status(); !made.ok()) return config::blame_file(made);
      }
    }
    groups[places[kind]].layers.push_back(layer);
  }
  return groups;
}

Result<std::vector<LayerGroup>> read_groups(const GgufMetadata& metadata, const ConfigOptions& options) {
  if (const Status length = config::check_length(options.length); !length.ok()) return length;
  Status status;
  const std::string name = architecture_of(metadata, status);
  if (!status.ok()) return status;
  const Architecture* architecture = find_architecture(options.family.empty() ? name : options.family);
  if (architecture == nullptr && !options.family.empty()) {
    return failure(StatusCode::invalid_argument,
                   "family is " + in_quotes(options.family) + ", which is not a GGUF architecture that posenc knows");
  }
  if (architecture == nullptr) {
    return failure(StatusCode::unsupported, "general.architecture is " + in_quotes(name) +
                                                ", which posenc does not know; if it rotates as another does, name "
                                                "that one as the family");
  }
  if (architecture->instead != nullptr) {
    return failure(StatusCode::no_rotary,
                   in_quotes(architecture->name) + " has no rotary encoding: " + architecture->instead);
  }

  const config::Value keys = keys_under(metadata, name, status);
  const Model model{*architecture, config::Object(Field(&keys, config::printable(name), status)), metadata, status};
  const std::vector<LayerKind> kinds = read_layers(model);
  Specs specs = read_specs(model, options.length);
  refuse_unused(model.keys);
  if (!status.ok()) return status;
  return group_layers(kinds, std::move(specs), options.layer);
}

}  // namespace
}  // namespace gguf

Result<std::vector<LayerGroup>> read_gguf_layers(const GgufMetadata& metadata, const ConfigOptions& options) {
  try {
    return gguf::read_groups(metadata, options);
  } catch (const std::bad_alloc&) {
    return Status(StatusCode::out_of_memory, "out of memory while reading the GGUF metadata");
  }
}

}  // namespace posenc
