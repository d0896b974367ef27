#include "config/rotary.h"

#include <algorithm>

#include "config/keys.h"

namespace posenc::config {
namespace {

int64_t head_dim(const Draft& draft) {
  if (draft.layer.head_dim != 0) return draft.layer.head_dim;
  const Model& model = draft.model;
  const Field given = model.identity.is_borrowed ? model["head_dim"].or_else(model["kv_channels"]) : model["head_dim"];
  if (given && model.family.head != Head::divided) return given.integer(2, kMaxChannels);
  const int64_t by_default = given.is_null() ? 0 : model.family.sizes.head;
  if (by_default != 0 && model.has_default_sizes()) return by_default;
  const int64_t divided = divided_head_dim(model, model.hidden_size());
  if (by_default != 0 && divided != by_default)
    given.fail("is missing, and the named family's differs from hidden_size over num_attention_heads; give it");
  if (given && given.integer(2, kMaxChannels) != divided)
    given.fail("would be ignored by this model's code, which divides hidden_size; make the two agree");
  return divided;
}

std::vector<int64_t> sections_of(const Draft& draft) {
  const MultiAxis& axes = draft.model.family.axes;
  const int64_t pairs = draft.spec.rotary_dim / 2;
  if (axes.layout == AxisLayout::axial || axes.layout == AxisLayout::pixtral) return {pairs / 2, pairs / 2};
  const Field list = draft.own["mrope_section"];
  std::vector<int64_t> sections =
      list ? read_sections(list) : std::vector(std::begin(axes.sections), std::end(axes.sections));
  if (axes.layout == AxisLayout::interleaved) {  // the first section is whatever the other two leave
    sections[1] = std::min(sections[1], (pairs + 1) / 3);
    sections[2] = std::min(sections[2], pairs / 3);
    sections[0] = pairs - sections[1] - sections[2];
  }
  if (sections[0] + sections[1] + sections[2] != pairs)
    list.fail("must sum to the " + std::to_string(pairs) + " pairs that rotate");
  return sections;
}

}  // namespace

int64_t Draft::length_for(const Field& key) {
  if (!length) needs_length = key;
  return length.value_or(1);
}

void Draft::note(const Field& key, const std::string& what_transformers_does) {
  notes.push_back(key.name() + " is honoured; transformers 5.17 " + what_transformers_does);
}

void refuse_null(const Field& field) {
  if (field.is_null())
    field.fail("is null, which this model's code does not read as absent; give a value or remove it");
}

std::vector<int64_t> read_sections(const Field& list) {
  if (list.size() != 3) list.fail("must have three entries");
  return {list[0].integer(0, kMaxChannels), list[1].integer(0, kMaxChannels), list[2].integer(0, kMaxChannels)};
}

int64_t divided_head_dim(const Model& model, int64_t hidden) {
  const int64_t head_dim = hidden / model.heads();
  if (head_dim < 2 || head_dim > kMaxChannels)
    model["hidden_size"].fail("over num_attention_heads must be from 2 to 65536");
  return std::clamp<int64_t>(head_dim, 2, kMaxChannels);
}

void read_parameters(Draft& draft) {
  const Model& model = draft.model;
  const Parameters style = model.family.parameters;
  if (style == Parameters::base_only || style == Parameters::none) return;
  const Object scaling(model.in_file("rope_scaling"));
  draft.own = style == Parameters::flat && scaling.empty() ? Object(model["rope_parameters"]) : scaling;
  for (const char* type : {"full_attention", "sliding_attention"}) {
    if (draft.own[type]) draft.own[type].fail("is not read by this model, which takes no layer types there");
  }
  if (style == Parameters::flat) return;
  const Object by_type(model["rope_parameters"]);
  for (const char* key : {"rope_theta", "rope_type"}) {
    if (by_type[key]) by_type[key].fail("must be inside an object for each layer type");
  }
  Object& own = draft.own;
  own = Object(by_type[draft.layer.type]);
  if (style == Parameters::nested) {
    if (!scaling.empty()) scaling.self().fail("is not read by this model; use rope_parameters");
    own["rope_theta"].positive();  // fails if it is missing: there is no default
  } else if (!scaling.empty() && (draft.layer.full || style == Parameters::split_scaled)) {
    if (const Field type = scaling["type"]; type && !scaling["rope_type"]) {
      const std::string_view used = own["rope_type"] ? own["rope_type"].text() : "default";
      if (type.text() != used) type.fail("would be ignored by this model's code; name it rope_type");
    }
    own.overlay(scaling);
  }
}

void read_head(Draft& draft) {
  const Model& model = draft.model;
  RotarySpec& spec = draft.spec;
  if (model.family.head != Head::latent) {
    spec.rotary_dim = spec.head_dim = head_dim(draft);
    return;
  }
  spec.rotary_dim = model.size("qk_rope_head_dim", 64, 2, kMaxChannels);
  spec.head_dim = model.size("qk_nope_head_dim", model.family.sizes.head, 0, kMaxChannels) + spec.rotary_dim;
  spec.span = Span::trailing;
}

void read_base(Draft& draft) {
  const Family& family = draft.model.family;
  draft.spec.base = family.base;
  if (family.parameters == Parameters::none) return;
  const bool is_split = family.parameters == Parameters::split || family.parameters == Parameters::split_scaled;
  const char* key = is_split && !draft.layer.full ? "rope_local_base_freq" : "rope_theta";
  const Field own = draft.own["rope_theta"];
  if (family.parameters == Parameters::split_scaled && !draft.layer.full && !own) refuse_null(draft.model.in_file(key));
  draft.spec.base = own.or_else(draft.model[key]).positive_or(family.base);
  draft.model[key].pass_over_if(draft.spec.base);
  if (draft.layer.base != 0) draft.spec.base = draft.layer.base;
}

void set_span(Draft& draft, const Field& key, double fraction) {
  RotarySpec& spec = draft.spec;
  if (fraction > 1) return key.fail("must be at most 1");
  const auto span = static_cast<int64_t>(static_cast<double>(spec.head_dim) * fraction);
  if (draft.schedule() == "proportional") {
    spec.scaling.fraction = fraction;
  } else if (draft.model.family.fraction != 0) {
    spec.rotary_dim = span;
  } else if (fraction != 1 && span != spec.rotary_dim) {
    key.fail("would be ignored by some engines and not by others; it must be 1, as this model rotates whole heads");
  }
  if (spec.rotary_dim < 2 || spec.rotary_dim % 2 != 0) {
    (spec.rotary_dim == spec.head_dim ? draft.model["head_dim"] : key)
        .fail("leaves " + std::to_string(spec.rotary_dim) + " channels to rotate; that must be even, and at least 2");
  }
}

void read_span(Draft& draft) {
  constexpr const char* kKey = "partial_rotary_factor";
  const Family& family = draft.model.family;
  const Field field = draft.own[kKey].or_else(draft.model[kKey]);
  const bool is_whole = family.parameters == Parameters::nested && draft.schedule() != "default";
  const double absent = family.fraction == 0 || is_whole ? 1 : family.fraction;
  if (absent != 1) refuse_null(field);
  if (family.has_parameters_by_type() && !draft.own[kKey] && field && field.positive() != absent)
    field.fail("must be inside rope_parameters, for each layer type");
  set_span(draft, field, field.positive_or(absent));
}

Reading read_rotary(const Model& model, const LayerKind& layer, std::optional<int64_t> length) {
  const Family& family = model.family;
  const Quirks& quirks = family.quirks;
  Draft draft{{.layer = layer}, model, length, Object(model.file.self().absent())};
  draft.spec.pairing = family.pairing.value_or(Pairing::half);
  const auto step = [&](void (*quirk)(Draft&), void (*usual)(Draft&)) { (quirk != nullptr ? quirk : usual)(draft); };
  step(quirks.parameters, read_parameters);
  step(quirks.head, read_head);
  step(quirks.base, read_base);
  step(quirks.span, read_span);
  step(quirks.scaling, read_scaling);
  if (family.axes.layout != AxisLayout::none)
    draft.spec.axes = {.layout = family.axes.layout, .sections = sections_of(draft)};
  if (quirks.after_rotary != nullptr && !model.file.self().failed()) quirks.after_rotary(draft);
  return std::move(static_cast<Reading&>(draft));
}

}  // namespace posenc::config
