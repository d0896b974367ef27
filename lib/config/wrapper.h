#pragma once

// A model that nests its text model. One whose nested object names its type, and that changes nothing, needs no row.

#include "config/family.h"

namespace posenc::config {

enum class Flat {
  never,
  allowed,     // without the nested object, the text model's keys are at the top level
  overriding,  // and with it, they still count
};

struct Wrapper {
  Names model_types;
  std::string_view key = "text_config";
  std::string_view text_type = {};  // where the nested object names none
  bool is_forced = false;           // whatever it names
  Flat flat = Flat::never;
  std::optional<int64_t> first_position = {};  // the outermost counts
  std::optional<VideoTime> video_time = {};    // given: it places a prompt's images as prompt_positions() does

  // As in a Family. The defaults are the text model's, and a null part is passed over.
  Json defaults = {};
  Json parts = {};
  Names leftovers = {};
  std::string_view left_out = {};
};

std::span<const Wrapper> wrappers();

}  // namespace posenc::config
