#include "config/identify.h"

#include <algorithm>

#include "config/keys.h"
#include "config/model.h"
#include "config/quirks/quirks.h"

namespace posenc::config {
namespace {

const Wrapper* find_wrapper(std::string_view model_type) {
  const auto all = wrappers();
  const auto row =
      std::ranges::find_if(all, [&](const Wrapper& each) { return is_among(model_type, each.model_types); });
  return row == all.end() ? nullptr : &*row;
}

bool is_family(std::string_view model_type) { return !rows_of(model_type).empty(); }

bool has_layers(const Field& object) {
  return object.member("num_hidden_layers") || object.member("num_layers") || object.member("n_layer");
}

// Where a wrapper that has no row keeps its text model: under a usual key, or as the one known model inside it.
Field find_text_model(const Object& settings) {
  for (const std::string_view key : split(kTextModelKeys)) {
    if (settings[key].is_object()) return settings[key];
  }
  std::vector<Field> known;
  for (const Value& member : settings.self().peek()->items) {
    const Field field = settings[member.key];
    const std::string_view type = type_in(field);
    const bool may_be_text = !names_a_stack(member.key) || is_among(member.key, "decoder decoder_config text_decoder");
    if (may_be_text && (is_family(type) || find_wrapper(type) != nullptr)) known.push_back(field);
  }
  return known.size() == 1 && !has_layers(settings.self()) ? known[0] : settings.self().absent();
}

// The object that holds the next model on the way to the text model, and the row that leads there.
std::pair<Field, const Wrapper*> way_in(const Identity& at) {
  const Wrapper* const wrapper = find_wrapper(at.model_type);
  if (wrapper != nullptr && at.settings[wrapper->key]) return {at.settings[wrapper->key], wrapper};
  if (is_family(at.model_type)) {  // a wrapper may have its text model's type, but then it has no layers
    const Field nested = at.settings.self().member("text_config");
    return {nested.is_object() && !has_layers(at.settings.self()) ? nested : nested.absent(), nullptr};
  }
  // A publisher's own file may be laid out in another way than transformers' of the same type.
  const Field found = find_text_model(at.settings);
  if (found || wrapper == nullptr) return {found, nullptr};
  return {at.settings[wrapper->key], wrapper};
}

// Goes one step. Returns false at the end.
bool descend(Identity& at, bool needs_nested) {
  const auto [nested, wrapper] = way_in(at);
  if (!nested && wrapper == nullptr) return false;
  const Object outer = at.settings;
  at.levels.push_back({.settings = outer, .model_type = at.model_type, .wrapper = wrapper, .is_flat = !nested});
  const std::string_view own_type = type_in(nested);
  if (wrapper != nullptr && (wrapper->is_forced || own_type.empty())) {
    at.model_type = wrapper->text_type;
  } else if (!own_type.empty() || !is_family(at.model_type)) {
    at.model_type = own_type;
  }
  if (!nested) {
    if (wrapper->flat == Flat::never && needs_nested) nested.fail("is missing");
    return false;
  }
  at.settings = nested_settings(outer, nested.peek()->key);
  if (wrapper != nullptr && wrapper->flat == Flat::overriding) at.settings.overlay(outer);
  return nested.is_object();
}

bool holds(const Condition& when, const Object& settings) {
  if (when.key.empty()) return true;
  const Field field = look_up(settings, when.key);
  if (!field) return false;
  if (when.value.empty()) return true;
  const Value wanted = parse_own(R"({"":)" + std::string(when.value) + "}").items[0];  // a root must be an object
  const Value& given = *field.peek();
  if (given.kind != wanted.kind)
    field.fail("is " + describe(&given) + "; it must be a value such as " + std::string(when.value));
  const bool is_equal = given.number == wanted.number && given.text == wanted.text;
  if (is_equal) field.pass_over();
  return is_equal;
}

void refuse_type(const Identity& at, bool was_asked) {
  const Field type = at.settings["model_type"].or_else(at.settings["_class_name"]);
  if (at.model_type.empty()) {
    if (type) type.text();  // fails first if it is there, but is not text
    return type.fail("is missing; name a family to read this file as");
  }
  type.fail((was_asked ? "is given as " : "is ") + in_quotes(at.model_type) +
                ", which is unknown; name a family to read it as (`posenc families` lists them)",
            StatusCode::unsupported);
}

}  // namespace

std::string_view type_in(const Field& object) {
  const Field type = object.member("model_type").or_else(object.member("_class_name"));  // the second is diffusers'
  return type.is_text() ? type.text() : std::string_view();
}

bool looks_like_a_stack(const Field& member) {
  return member.is_object() && (names_a_stack(member.peek()->key) || has_layers(member));
}

Object nested_settings(const Object& outer, const std::string& key) {
  Object settings(outer[key]);
  if (outer[key + "_dict"].is_object()) settings.overlay(Object(outer[key + "_dict"]));  // as in older files of CLIP
  return settings;
}

Halves halves_of(const Identity& identity) {
  const Object& settings = identity.settings;
  const Field classes = settings["architectures"];
  const std::string_view made_as = classes.is_list() && classes[0].is_text() ? classes[0].text() : "";
  const std::string_view key = settings.self().peek()->key;
  if (made_as.ends_with("EncoderModel") || is_among(key, "audio_config audio_encoder encoder text_encoder"))
    return Halves::encoder;
  return made_as.ends_with("ForCausalLM") || key == "decoder" ? Halves::decoder : Halves::both;
}

Identity identify(const Object& file, std::string_view asked, std::string_view given) {
  const std::string_view own_type = !given.empty() ? given : params_type(file).value_or(type_in(file.self()));
  const bool asks_for_wrapper = find_wrapper(asked) != nullptr;
  Identity at{.settings = file, .model_type = asks_for_wrapper ? asked : own_type};
  while (descend(at, asked.empty() || asks_for_wrapper)) {
  }
  if (asks_for_wrapper) {
    at.is_borrowed = asked != own_type && at.model_type != type_in(at.settings.self());
  } else if (!asked.empty()) {
    at.is_borrowed = std::exchange(at.model_type, asked) != asked;
  }
  const std::vector<const Family*> rows = rows_of(at.model_type);
  const auto row = std::ranges::find_if(rows, [&](const Family* each) { return holds(each->when, at.settings); });
  if (row == rows.end()) {
    refuse_type(at, !asked.empty() && !asks_for_wrapper);
  } else {
    at.row = *row;
  }
  return at;
}

bool switches_rotation_off(const Identity& identity) {
  const std::vector<const Family*> rows = rows_of(identity.model_type);
  const auto rotates = [](const Family* row) { return completed(*row).encoding == Encoding::rotary; };
  const auto is_chosen_by_file = [&](const Family* row) { return !!look_up(identity.settings, row->when.key); };
  return std::ranges::any_of(rows, rotates) && std::ranges::any_of(rows, is_chosen_by_file);
}

}  // namespace posenc::config
