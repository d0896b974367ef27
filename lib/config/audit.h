#pragma once

// The reader's last step: a key that bears on positions, and that nothing has used, must repeat what is used.
// Any other is refused by name.

#include <span>

#include "config/model.h"

namespace posenc::config {

// `readings` has each kind of rotating layer once. `file` holds the model's settings, or is them.
void audit(const Model& model, const Object& file, std::span<const Layer> layers, std::span<const Reading> readings);

// Refuses a file whose keys cast doubt on "no rotary encoding". `is_switched_off`: the model has a rotation, and the
// file turns it off, so its settings may stay.
void audit_without_rotary(const Object& settings, std::string_view model_type, bool is_switched_off);

}  // namespace posenc::config
