#pragma once

// Reads a Hugging Face config.json as the model's publisher means it (CMake: posenc::config). It never guesses: a key
// that bears on positions is used, repeats what is used, or is refused by name. See docs/config.md.

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "posenc/rotary.h"

namespace posenc {

inline constexpr size_t kMaxConfigBytes = size_t{64} << 20;

struct ConfigOptions {
  std::optional<int64_t> layer = {};   // needed where layers differ
  std::optional<int64_t> length = {};  // the largest position + 1; needed by dynamic NTK and LongRoPE
  std::string_view family = {};        // read the file as this model_type; it must then give its own sizes
};

// Fails with StatusCode::no_rotary for a layer or a model that has no rotary encoding.
POSENC_API Result<RotarySpec> parse_rotary_config(std::string_view json, const ConfigOptions& options = {});

struct LayerGroup {
  std::vector<int64_t> layers;
  std::optional<RotarySpec> spec;       // empty: no rotation
  std::vector<std::string> notes = {};  // sentences on where transformers would differ, and on what no spec says
};

// Every layer, or the one asked for, grouped by those that agree.
POSENC_API Result<std::vector<LayerGroup>> parse_rotary_layers(std::string_view json,
                                                               const ConfigOptions& options = {});

struct FamilyInfo {
  std::string model_type;
  Pairing pairing;
  double base;  // 0 for a model that wraps another, or that has no rotation
  std::string notes;
};

// The model types that the reader knows, with their defaults. One whose keys choose its encoding comes more than once.
POSENC_API std::vector<FamilyInfo> config_families();

}  // namespace posenc
