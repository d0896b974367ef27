#pragma once

// Which family a file belongs to, and where it keeps its text model.

#include "config/field.h"
#include "config/wrapper.h"

namespace posenc::config {

// An object on the way from the file to the text model.
struct Level {
  Object settings;
  std::string_view model_type;
  const Wrapper* wrapper;  // null for one that has no row
  bool is_flat;            // its settings are the text model's
};

struct Identity {
  std::vector<Level> levels = {};  // outermost first
  Object settings;
  std::string_view model_type = {};
  const Family* row = nullptr;  // null after a failure
  bool is_borrowed = false;     // the caller named a family that is not the file's own
};

// `asked` is the family that the caller named, and `given` the type that the object around this one gives it.
Identity identify(const Object& file, std::string_view asked, std::string_view given = {});

// Whether the model type rotates under some settings, and the file has the key that decides it.
bool switches_rotation_off(const Identity& identity);

// The text of an object's model_type, if it has one.
std::string_view type_in(const Field& object);

// Whether a member of a model's settings has the name or the keys of another stack.
bool looks_like_a_stack(const Field& member);

Object nested_settings(const Object& outer, const std::string& key);

// Which are in use, where a family has an encoder and a decoder.
enum class Halves { both, encoder, decoder };
Halves halves_of(const Identity& identity);

}  // namespace posenc::config
