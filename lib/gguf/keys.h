#pragma once

// A model's keys in the config reader's form, whose Field checks each read and records what was used.

#include "config/field.h"
#include "posenc/gguf.h"

namespace posenc::gguf {

// An object of the keys that start with `prefix` and a dot, named by what follows that.
config::Value keys_under(const GgufMetadata& metadata, const std::string& prefix, Status& status);

// Accepts a key that llama.cpp does not read only if it says what llama.cpp does anyway.
void must_repeat(const config::Field& key, double used);

// Refuses a key that bears on positions and has not been read.
void refuse_unused(const config::Object& keys);

}  // namespace posenc::gguf
