#pragma once

// The reader's last step: a key that bears on positions, and that nothing has used, must repeat what is used.
// Any other is refused by name.

#include <span>

#include "config/rotary.h"

namespace posenc::config {

// `readings` has each kind of rotating layer once.
void audit_rotary(const Model& model, std::span<const Layer> layers, std::span<const Reading> readings);

// Refuses a file whose keys cast doubt on "no rotary encoding".
void audit_without_rotary(const Identity& identity);

// The rest of the keys, in a model without rotation.
void audit_other_encodings(const Model& model);

bool is_leftover(Names leftovers, const Value& value);

}  // namespace posenc::config
