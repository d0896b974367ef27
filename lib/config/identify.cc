// Which family a file belongs to, and where it keeps its text model.

#include "config/audit.h"
#include "config/model.h"

namespace posenc::config {
namespace {

void refuse_type(const Field& type, std::string_view name, bool was_asked, const TextModel& text) {
  const std::string is = (was_asked ? "is given as " : "is ") + in_quotes(name) + ", which ";
  if (const Refusal* refusal = find(refusals(), name))
    return type.fail(is + "is not supported: " + refusal->reason, StatusCode::unsupported);
  if (has_no_rotary(name)) {
    const Family* gated = find(families(), name);
    audit_without_rotary(text.settings, name, gated != nullptr && text.settings[gated->layers.gate]);
    return type.fail(is + "has no rotary encoding", StatusCode::no_rotary);
  }
  const Field inner = Object(text.settings["text_config"])["model_type"];
  const bool knows_inner = inner.is_text() && find(families(), inner.text()) != nullptr;
  type.fail(is + "is unknown; name a family to read it as" +
                (knows_inner ? ", perhaps " + std::string(inner.text()) : " (`posenc families` lists them)"),
            StatusCode::unsupported);
}

bool says(const Object& settings, std::string_view model_type) {
  return settings["model_type"].is_text() && settings["model_type"].text() == model_type;
}

}  // namespace

TextModel identify(const Object& file, std::string_view asked) {
  Field type = file["model_type"];
  if (asked.empty() && !type) type.fail("is missing; name a family to read this file as");
  std::string_view name = asked.empty() ? type.text() : asked;
  TextModel text{.wrapper = find(wrappers(), name), .settings = file};
  const Field nested = file["text_config"];
  if (text.wrapper != nullptr && !text.wrapper->may_be_flat && !nested) nested.fail("is missing");
  text.is_nested = nested && (text.wrapper != nullptr || !asked.empty());
  if (text.is_nested) text.settings = Object(nested);

  bool name_is_from_file = asked.empty() || says(file, asked);
  if (text.wrapper != nullptr) {
    type = text.settings["model_type"];
    const bool names_itself = text.wrapper->text_type == nullptr || (text.wrapper->is_open && text.is_nested && type);
    name = names_itself ? type.text() : text.wrapper->text_type;
  } else if (!name_is_from_file && type.is_text()) {
    const Wrapper* own = find(wrappers(), type.text());
    name_is_from_file = own != nullptr && own->text_type != nullptr && !own->is_open && own->text_type == name;
  }
  text.is_borrowed = !name_is_from_file && !says(text.settings, name);

  text.family = find(families(), name);
  if (text.family != nullptr && text.family->has(kOwnCode) && !is_gate_open(*text.family, text.settings))
    text.family = nullptr;  // it is the model that transformers knows by this name
  if (text.family == nullptr) refuse_type(type, name, !asked.empty() && text.wrapper == nullptr, text);
  return text;
}

}  // namespace posenc::config
