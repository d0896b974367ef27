#include "posenc/config.h"

#include <algorithm>
#include <tuple>

#include "config/model.h"

namespace posenc {
namespace config {
namespace {

// Compares the fields that can differ from layer to layer.
bool agree(const std::optional<RotarySpec>& a, const std::optional<RotarySpec>& b) {
  const auto fields = [](const RotarySpec& r) {
    const Scaling& s = r.scaling;
    return std::tie(r.head_dim, r.rotary_dim, r.base, s.schedule, s.factor, s.original_length, s.attention_factor,
                    s.beta_fast, s.beta_slow, s.truncate, s.mscale, s.mscale_all_dim, s.low_freq_factor,
                    s.high_freq_factor, s.short_factors, s.long_factors, s.fraction);
  };
  return a && b ? fields(*a) == fields(*b) : a.has_value() == b.has_value();
}

// Finds the family, and moves `keys` to the text model's. Null after a failure.
const Family* find_family(Object& keys, std::string_view asked) {
  Field type = keys["model_type"];
  if (asked.empty() && !type) type.fail("is missing; name a family to read this file as");
  std::string_view name = asked.empty() ? type.text() : asked;
  const Wrapper* wrapper = find(wrappers(), name);
  const Field text = keys["text_config"];
  if (wrapper != nullptr && !wrapper->may_be_flat && !text) text.fail("is missing");
  if (text && (wrapper != nullptr || !asked.empty())) {
    const Field outer_factor = Object(keys["rope_scaling"])["factor"];
    keys = Object(text);
    if (outer_factor && !Object(keys["rope_scaling"].or_else(keys["rope_parameters"]))["factor"]) {
      outer_factor.fail("would be ignored by this model's code; move the scaling into text_config");
    }
  }
  if (wrapper != nullptr) {
    type = keys["model_type"];
    name = wrapper->text_type ? wrapper->text_type : type.text();
  }
  const Family* family = find(families(), name);
  if (family != nullptr) return family;
  const std::string is = (asked.empty() ? "is \"" : "is given as \"") + std::string(name.substr(0, 40)) + "\", which ";
  if (const Refusal* refusal = find(refusals(), name))
    type.fail(is + "is not supported: " + refusal->reason, StatusCode::unsupported);
  if (has_no_rotary(name)) type.fail(is + "has no rotary encoding", StatusCode::no_rotary);
  const Field inner = Object(text)["model_type"];
  const bool knows_inner = inner.is_text() && find(families(), inner.text()) != nullptr;
  type.fail(is + "is unknown; name a family to read it as" +
                (knows_inner ? ", perhaps " + std::string(inner.text()) : " (`posenc families` lists them)"),
            StatusCode::unsupported);
  return nullptr;
}

Status invalid(const std::string& message) { return {StatusCode::invalid_argument, message.c_str()}; }

std::string notes_on(const Family& family) {
  const std::pair<uint32_t, const char*> notes[] = {{kLatent, "trailing span"},
                                                    {kReversed, "reversed"},
                                                    {kSplit | kNested, "by layer type"},
                                                    {kSectioned, "sectioned M-RoPE"},
                                                    {kInterleaved, "interleaved M-RoPE"},
                                                    {kErnie, "ERNIE's M-RoPE"},
                                                    {kQueryScale | kUnrotatedQueryScale, "query scale"}};
  std::string text;
  const auto add = [&](const std::string& note) { text.append(text.empty() ? "" : ", ").append(note); };
  for (const auto& [traits, note] : notes) {
    if (family.has(traits)) add(note);
  }
  if ((family.fraction != 0 && family.fraction != 1) || family.has(kRotaryDim)) add("partial span");
  if (family.layers.rotating != Rotating::all) add("some layers");
  for (const Wrapper& wrapper : wrappers()) {
    if (wrapper.text_type != nullptr && wrapper.text_type == std::string_view(family.model_type))
      add(std::string("inside ") + wrapper.model_type);
  }
  return text;
}

}  // namespace
}  // namespace config

Result<std::vector<LayerGroup>> parse_rotary_layers(std::string_view json, const ConfigOptions& options) {
  using namespace config;
  if (options.length && (*options.length < 1 || *options.length > kMaxLength)) {
    return invalid("length is " + std::to_string(*options.length) + "; it must be in [1, 2^31]");
  }
  Document document;
  Status status = parse(json, document);
  if (!status.ok()) return status;
  Object keys(Field(&document, "", status));
  const Family* family = find_family(keys, options.family);
  if (!status.ok()) return status;
  const Model model(*family, std::move(keys), status);
  if (status.ok() && options.layer && (*options.layer < 0 || *options.layer >= model.layer_count)) {
    return invalid("layer is " + std::to_string(*options.layer) + "; the model has " +
                   std::to_string(model.layer_count) + " layers");
  }

  std::vector<LayerGroup> groups;
  for (int64_t index = options.layer.value_or(0); status.ok() && index <= options.layer.value_or(model.layer_count - 1);
       ++index) {
    const Layer layer = read_layer(model, index);
    const std::optional<RotarySpec> spec =
        layer.rotates ? std::optional(read_spec(model, layer, options.length)) : std::nullopt;
    auto group =
        std::find_if(groups.begin(), groups.end(), [&](const LayerGroup& each) { return agree(each.spec, spec); });
    if (group == groups.end()) {
      const Status made = spec && status.ok() ? Rotary::create(*spec).status() : Status();
      if (!made.ok()) return Status(StatusCode::bad_config, made.message());
      group = groups.insert(group, {{}, spec});
    }
    group->layers.push_back(index);
  }
  if (!status.ok()) return status;
  return groups;
}

Result<RotarySpec> parse_rotary_config(std::string_view json, const ConfigOptions& options) {
  const Result<std::vector<LayerGroup>> read = parse_rotary_layers(json, options);
  if (!read.ok()) return read.status();
  const std::vector<LayerGroup>& groups = read.value();
  if (groups.size() > 1)
    return config::invalid("layers 0 and " + std::to_string(groups[1].layers[0]) +
                           " differ in their rotary encoding; ask for one layer");
  if (const std::optional<RotarySpec>& spec = groups[0].spec) return *spec;
  const std::string subject = options.layer ? "layer " + std::to_string(*options.layer) : "this model";
  return Status(StatusCode::no_rotary, (subject + " has no rotary encoding").c_str());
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
    if (wrapper.text_type == nullptr) all.push_back({wrapper.model_type, Pairing::half, 0, "as its text_config"});
  }
  return all;
}

}  // namespace posenc
