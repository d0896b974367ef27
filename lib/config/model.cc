#include "config/model.h"

#include "config/keys.h"

namespace posenc::config {
namespace {

// Other names for the sizes. Those of a params.json (dim, n_heads, n_layers) are left out on purpose: its weights are
// paired in another way than the same model's beside a config.json.
constexpr std::pair<std::string_view, std::string_view> kOtherSizeNames[] = {{"hidden_size", "n_embd"},
                                                                             {"hidden_size", "n_embed"},
                                                                             {"num_attention_heads", "n_head"},
                                                                             {"num_hidden_layers", "num_layers"},
                                                                             {"num_hidden_layers", "n_layer"}};

Family family_of(const Family& row, bool as_encoder) {
  Family family = completed(row);
  if (!as_encoder) return family;
  family.attention = Attention::bidirectional;
  if (family.encoder.layers != 0) family.sizes.layers = family.encoder.layers;
  if (family.encoder.input) family.input = family.encoder.input;
  return family;
}

}  // namespace

Value parse_own(std::string_view json) {
  Value tree{.kind = Value::Kind::object};
  if (!json.empty()) parse(json, [](std::string_view) { return Keep::everything; }, tree).or_abort();
  return tree;
}

Field look_up(const Object& settings, std::string_view key) {
  if (key.empty()) return settings.self().absent();
  const size_t dot = key.find('.');
  if (dot != std::string_view::npos) return look_up(Object(settings[key.substr(0, dot)]), key.substr(dot + 1));
  // A key that the parser drops would look absent from every file, so the tests must stumble on it.
  if (keep_of(key) == Keep::nothing && !bears_on_positions(settings.self().name()))
    Status(StatusCode::unsupported, (std::string(key) + " is missing from lib/config/keys.cc").c_str()).or_abort();
  return settings[key];
}

Model::Model(const Identity& which, bool as_encoder)
    : identity(which),
      file(which.settings),
      is_encoder(as_encoder),
      family(family_of(*which.row, as_encoder)),
      defaults_(parse_own({})),
      names_(parse_own(as_encoder ? family.encoder.keys : Json())) {
  for (const Level& level : identity.levels) {
    if (level.wrapper != nullptr) defaults_.add_missing(parse_own(level.wrapper->defaults));
  }
  for (const Family* row : lineage(*identity.row)) {
    defaults_.add_missing(parse_own(row->defaults));
    names_.add_missing(parse_own(row->keys));
  }
  const auto count = family.quirks.layer_count;
  layer_count_ = count != nullptr ? count(*this) : size("num_hidden_layers", family.sizes.layers, 1, kMaxLayers);
}

Field Model::in_file(std::string_view key) const {
  const Value* own = names_.find(key);
  if (own == nullptr) return look_up(file, key);
  Field found = file[key].absent();
  for (size_t i = 0; i < own->items.size() && !found; ++i) {
    if (const Field each = look_up(file, own->items[i].text); each.peek() != nullptr || found.peek() == nullptr)
      found = each;
  }
  return found;
}

int64_t Model::size(std::string_view key, int64_t by_default, int64_t least, int64_t most) const {
  const Field field = in_file(key);
  if (field) return field.integer(least, most);
  const int64_t usual = default_of(key).integer_or(by_default, least, most);
  for (const auto& [name, other_name] : kOtherSizeNames) {
    if (name != key || names_.find(key) != nullptr || !look_up(file, other_name)) continue;
    const int64_t given = file[other_name].integer(least, most);
    if (has_default_sizes() && given != usual)
      file[other_name].fail("would be ignored by this model's code; name it " + std::string(key));
    return given;
  }
  if (!has_default_sizes()) {
    field.fail(identity.is_borrowed ? "is missing; a file that is read as another family must give its own sizes"
                                    : "is missing; a model with code of its own must give its sizes");
  }
  return usual;
}

std::vector<std::string> notes_on(const Model& model) {
  std::vector<std::string> notes;
  if (!model.family.note.empty())
    notes.push_back(std::string(model.identity.model_type) + ": " + std::string(model.family.note));
  for (const Level& level : model.identity.levels) {
    if (level.wrapper != nullptr || model.identity.is_borrowed) continue;
    notes.push_back("the wrapper " + in_quotes(level.model_type) +
                    " is unknown, and is taken to leave the positions of " + model.file.self().name() + " alone");
  }
  return notes;
}

std::vector<std::string> left_out_of(const Model& model) {
  std::vector<std::string> parts;
  const auto add = [&](std::string_view model_type, std::string_view part) {
    if (!part.empty()) parts.push_back(std::string(model_type) + ": " + std::string(part));
  };
  add(model.identity.model_type, model.family.left_out);
  for (const Level& level : model.identity.levels) {
    if (level.wrapper != nullptr) add(level.model_type, level.wrapper->left_out);
  }
  return parts;
}

}  // namespace posenc::config
