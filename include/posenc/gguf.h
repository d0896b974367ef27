#pragma once

// Reads each layer's rotary encoding from a GGUF model's metadata, as llama.cpp runs it (CMake: posenc::config). It
// never guesses: a key or tensor that bears on positions is used, repeats what is used, or is refused by name. See
// docs/gguf.md.

#include <map>
#include <string>
#include <vector>

#include "posenc/config.h"

namespace posenc {

// What the caller has parsed. Keys have their full names, such as "llama.rope.freq_base". Give general.architecture,
// general.type, and every key that starts with the architecture's name; the others are not needed.
struct GgufMetadata {
  std::map<std::string, double> numbers = {};  // of any type; false and true are 0 and 1
  std::map<std::string, std::string> strings = {};
  std::map<std::string, std::vector<double>> arrays = {};

  // The values of the tensor NAME.weight, from whichever file of a split model has it. Empty: the model has none.
  std::vector<float> rope_freqs = {};
  std::vector<float> rope_factors_long = {};
  std::vector<float> rope_factors_short = {};
};

// Every layer, or the one asked for, grouped by those that agree. The pairing is that of the file's weights.
// options.family names a GGUF architecture. Fails with StatusCode::no_rotary for a model that has no rotary encoding.
POSENC_API Result<std::vector<LayerGroup>> read_gguf_layers(const GgufMetadata& metadata,
                                                            const ConfigOptions& options = {});

}  // namespace posenc
