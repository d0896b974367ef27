#include "config/model.h"

#include "config/keys.h"

namespace posenc::config {
namespace {

// Other names for the sizes. Meta's and Mistral's params.json (dim, n_heads, n_layers) is left out on purpose: its
// weights are paired in another way than the same model's in a config.json.
constexpr std::pair<std::string_view, std::string_view> kOtherSizeNames[] = {{"hidden_size", "n_embd"},
                                                                             {"hidden_size", "n_embed"},
                                                                             {"num_attention_heads", "n_head"},
                                                                             {"num_hidden_layers", "num_layers"},
                                                                             {"num_hidden_layers", "n_layer"}};

Field parse_own(const char* text, Value& tree, Status& status) {
  parse(text, [](std::string_view) { return Keep::everything; }, tree).or_abort();
  return {&tree, "", status};
}

// A key that the parser drops would look absent from every file, so the tests must stumble on it.
Field look_up(const Object& file, std::string_view key) {
  if (key.empty()) return file.self().absent();
  if (keep_of(key) == Keep::nothing)
    Status(StatusCode::unsupported, (std::string(key) + " is missing from lib/config/keys.cc").c_str()).or_abort();
  return file[key];
}

}  // namespace

Model::Model(const TextModel& text, Status& status)
    : family(*text.family),
      wrapper(text.wrapper),
      is_nested(text.is_nested),
      is_borrowed(text.is_borrowed),
      file(text.settings),
      defaults(parse_own(family.defaults, defaults_tree_, status)),
      names(parse_own(family.keys, names_tree_, status)),
      layer_count(size("num_hidden_layers", family.sizes.layers, 1, kMaxLayers)) {}

Field Model::in_file(std::string_view key) const {
  const Field own = names[key];
  if (!own) return look_up(file, key);
  Field found = file[key].absent();
  for (int64_t i = 0; i < own.size() && !found; ++i) found = look_up(file, own[i].text());
  return found;
}

int64_t Model::size(std::string_view key, int64_t by_default, int64_t least, int64_t most) const {
  const Field field = in_file(key);
  if (field) return field.integer(least, most);
  const int64_t usual = defaults[key].integer_or(by_default, least, most);
  for (const auto& [name, other_name] : kOtherSizeNames) {
    if (name != key || !look_up(file, other_name)) continue;
    const int64_t given = file[other_name].integer(least, most);
    if (!is_borrowed && given != usual)
      file[other_name].fail("would be ignored by this model's code; name it " + std::string(key));
    return given;
  }
  if (is_borrowed) field.fail("is missing; a file that is read as another family must give its own sizes");
  return usual;
}

}  // namespace posenc::config
