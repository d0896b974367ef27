#pragma once

// From the path that a user gives to the model's positions. Both throw a message for a file that cannot be read.

#include <filesystem>

#include "posenc/scheme.h"

namespace posenc::cli {

// A config.json, a directory that has one, a GGUF file, or - for the standard input.
Result<PositionalScheme> read_model(std::filesystem::path path, const ConfigOptions& options);

// A GGUF file, or any part of a split model. Only in a tool that is built with POSENC_TOOL_GGUF.
Result<std::vector<LayerGroup>> read_gguf_file(const std::filesystem::path& path, const ConfigOptions& options);

}  // namespace posenc::cli
