#include "config/model.h"

namespace posenc::config {
namespace {

Field parse_own(const char* text, Document& document, Status& status) {
  parse(text, document).or_abort();
  return {&document, "", status};
}

}  // namespace

Model::Model(const Family& family, Object file, Status& status)
    : family(family),
      file(std::move(file)),
      defaults(parse_own(family.defaults, defaults_document_, status)),
      names(parse_own(family.keys, keys_document_, status)),
      layer_count(in_file("num_hidden_layers").integer_or(family.sizes.layers, 1, 4096)) {}

Field Model::in_file(std::string_view key) const {
  const Field own = names[key];
  if (!own) return file[key];
  Field found = file[key].absent();
  for (int64_t i = 0; i < own.size() && !found; ++i) found = file[own[i].text()];
  return found;
}

Field Model::unread(std::string_view key) const {
  const Field own = names[key];
  bool is_read = !own;
  for (int64_t i = 0; own && i < own.size(); ++i) is_read |= own[i].text() == key;
  return is_read ? file[key].absent() : file[key];
}

}  // namespace posenc::config
