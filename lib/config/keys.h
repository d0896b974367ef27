#pragma once

// What a key's name says of it, whatever the model.

#include <string_view>

#include "config/json.h"

namespace posenc::config {

// Whether `name` is in a list of names with spaces between them.
bool is_among(std::string_view name, std::string_view names);
std::vector<std::string_view> split(std::string_view names);

// Where wrappers usually keep their text model, the likeliest first.
inline constexpr std::string_view kTextModelKeys =
    "text_config llm_config language_config language_model_config lm_config text_model_config thinker_config "
    "vlm_config";

// Of a tower, a codec, an encoder and the like.
bool names_a_stack(std::string_view key);

// The test is wide on purpose: a key that no table here has heard of must be refused, not missed.
bool bears_on_positions(std::string_view key);
bool names_rotation(std::string_view key);

// An addition to the plain rotation, such as ALiBi or NTK scaling, which `false` therefore leaves out.
bool names_an_extra(std::string_view key);

// Not a setting of the text model's attention: a vision tower, a table of labels, the quantization, a comment.
bool is_of_another_part(std::string_view key);

// What the reader needs of a file.
Keep keep_of(std::string_view key);

}  // namespace posenc::config
