#include "posenc/config.h"

#include <algorithm>
#include <map>
#include <new>

#include "config/audit.h"
#include "config/groups.h"
#include "config/keys.h"
#include "config/model.h"

namespace posenc {
namespace config {
namespace {

// Over all the distinct encodings of a model: 256 pairs for each of the most layers. Making each takes time, and a
// small file could otherwise ask for thousands of the widest.
constexpr int64_t kMaxPairs = 256 * kMaxLayers;

std::string notes_on(const Family& family) {
  const std::pair<uint32_t, const char*> notes[] = {{kLatent, "trailing span"},
                                                    {kReversed, "reversed"},
                                                    {kSplit | kNested, "by layer type"},
                                                    {kSectioned, "sectioned M-RoPE"},
                                                    {kInterleaved, "interleaved M-RoPE"},
                                                    {kErnie, "ERNIE's M-RoPE"},
                                                    {kQueryScale | kUnrotatedQueryScale, "query scale"},
                                                    {kOwnCode, "its own code"}};
  std::string text;
  const auto add = [&](const std::string& note) { text.append(text.empty() ? "" : ", ").append(note); };
  for (const auto& [traits, note] : notes) {
    if (family.has(traits)) add(note);
  }
  if ((family.fraction != 0 && family.fraction != 1) || family.has(kRotaryDim)) add("partial span");
  if (family.layers.rotating != Rotating::all) add("some layers");
  if (family.has(kOwnCode)) add(std::string("if ") + family.layers.gate + " is " + family.layers.open);
  for (const Wrapper& wrapper : wrappers()) {
    if (wrapper.text_type != nullptr && wrapper.text_type == std::string_view(family.model_type))
      add(std::string("inside ") + wrapper.model_type);
  }
  return text;
}

// Each kind of rotating layer, read once however many layers are of it.
class Readings {
 public:
  Readings(const Model& model, std::span<const Layer> layers, std::optional<int64_t> length) {
    int64_t pairs = 0;
    for (const Layer& layer : layers) {
      if (model.file.self().failed()) return;
      if (!layer.rotates || !places_.emplace(layer, all_.size()).second) continue;
      all_.push_back(read_spec(model, layer, length));
      pairs += all_.back().spec.rotary_dim / 2;
      if (pairs > kMaxPairs) {
        model.file[layer.base != 0 ? "layer_rope_theta" : "per_layer_config"].fail(
            "asks for distinct encodings past the limit of 1,048,576 pairs in all", StatusCode::unsupported);
      }
    }
  }

  std::span<const Reading> all() const { return all_; }
  const Reading* of(const Layer& layer) const { return layer.rotates ? &all_[places_.at(layer)] : nullptr; }

 private:
  std::vector<Reading> all_;
  std::map<Layer, size_t> places_;
};

// The place of the group that has this reading's spec, which is added if it is new. Null stands for no rotation.
size_t join_group(std::vector<LayerGroup>& groups, const Reading* reading, Status& status) {
  const std::optional<RotarySpec> spec = reading != nullptr ? std::optional(reading->spec) : std::nullopt;
  auto group = std::ranges::find_if(groups, [&](const LayerGroup& each) { return agree(each.spec, spec); });
  if (group == groups.end()) group = groups.insert(group, {.layers = {}, .spec = spec});
  if (reading != nullptr) {
    if (reading->needs_length) {
      reading->needs_length->fail("is a schedule that depends on the sequence's length; give a length",
                                  StatusCode::invalid_argument);
    } else if (const Status made = Rotary::create(*spec).status(); !made.ok()) {
      status = made.code() == StatusCode::out_of_memory ? made : Status(StatusCode::bad_config, made.message());
    }
    for (const std::string& note : reading->notes) {
      if (std::ranges::count(group->notes, note) == 0) group->notes.push_back(note);
    }
  }
  return group - groups.begin();
}

Result<std::vector<LayerGroup>> read_groups(std::string_view json, const ConfigOptions& options) {
  if (const Status length = check_length(options.length); !length.ok()) return length;
  Value tree;
  Status status = parse(json, keep_of, tree);
  if (!status.ok()) return status;
  const Object file(Field(&tree, "", status));
  const TextModel text = identify(file, options.family);
  if (!status.ok()) return status;
  const Model model(text, status);
  if (const Status layer = check_layer(options.layer, model.layer_count); status.ok() && !layer.ok()) return layer;

  // Every layer is read, even when one is asked for: only then is it known which keys go unused.
  const std::vector<Layer> layers = read_layers(model);
  const Readings readings(model, layers, options.length);
  if (status.ok()) audit(model, file, layers, readings.all());

  std::vector<LayerGroup> groups;
  std::map<const Reading*, size_t> group_of;
  const int64_t last = options.layer.value_or(model.layer_count - 1);
  for (int64_t index = options.layer.value_or(0); status.ok() && index <= last; ++index) {
    const Reading* reading = readings.of(layers[index]);
    if (!group_of.contains(reading)) group_of[reading] = join_group(groups, reading, status);
    groups[group_of[reading]].layers.push_back(index);
  }
  if (!status.ok()) return status;
  return groups;
}

Result<RotarySpec> read_one_spec(std::string_view json, const ConfigOptions& options) {
  const Result<std::vector<LayerGroup>> read = read_groups(json, options);
  if (!read.ok()) return read.status();
  const std::vector<LayerGroup>& groups = read.value();
  if (groups.size() > 1)
    return invalid("layers 0 and " + std::to_string(groups[1].layers[0]) +
                   " differ in their rotary encoding; ask for one layer");
  if (const std::optional<RotarySpec>& spec = groups[0].spec) return *spec;
  const std::string subject = options.layer ? "layer " + std::to_string(*options.layer) : "this model";
  return Status(StatusCode::no_rotary, (subject + " has no rotary encoding").c_str());
}

Status out_of_memory() { return {StatusCode::out_of_memory, "out of memory while reading the config"}; }

}  // namespace
}  // namespace config

Result<std::vector<LayerGroup>> parse_rotary_layers(std::string_view json, const ConfigOptions& options) {
  try {
    return config::read_groups(json, options);
  } catch (const std::bad_alloc&) {
    return config::out_of_memory();
  }
}

Result<RotarySpec> parse_rotary_config(std::string_view json, const ConfigOptions& options) {
  try {
    return config::read_one_spec(json, options);
  } catch (const std::bad_alloc&) {
    return config::out_of_memory();
  }
}

std::vector<FamilyInfo> config_families() {
  using namespace config;
  std::vector<FamilyInfo> all;
  for (const Family& family : families()) {
    const Pairing pairing = family.has(kAdjacent)                         ? Pairing::adjacent
                            : family.has(kDeinterleave | kInterleaveFlag) ? Pairing::deinterleave
                                                                          : Pairing::half;
    all.push_back({family.model_type, pairing, family.base, notes_on(family)});
  }
  for (const Wrapper& wrapper : wrappers()) {
    if (wrapper.text_type == nullptr || wrapper.is_open)
      all.push_back({wrapper.model_type, Pairing::half, 0, "as its text_config"});
  }
  return all;
}

}  // namespace posenc
