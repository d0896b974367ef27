// Any text is refused with a printable message, or gives specs that create() takes and that each layer gives when
// asked alone.

#include "posenc/config.h"

#include <algorithm>
#include <cstdlib>

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  using namespace posenc;
  const std::string_view text(reinterpret_cast<const char*>(data), size);
  static const std::vector<FamilyInfo> kFamilies = config_families();
  ConfigOptions options{.length = 9000};
  if (size % 2 == 1) options.family = kFamilies[size / 2 % kFamilies.size()].model_type;
  const Result<std::vector<LayerGroup>> groups = parse_rotary_layers(text, options);
  if (!groups.ok()) {
    const std::string_view message = groups.status().message();
    if (message.empty() || std::ranges::any_of(message, [](char byte) { return byte < ' ' || byte > '~'; }))
      std::abort();
    return 0;
  }
  for (const LayerGroup& group : groups.value()) {
    options.layer = group.layers.back();
    const Result<RotarySpec> alone = parse_rotary_config(text, options);
    if (!group.spec) {
      if (alone.status().code() != StatusCode::no_rotary) std::abort();
    } else if (Rotary::create(alone.value()).value().frequencies() !=
               Rotary::create(*group.spec).value().frequencies()) {
      std::abort();
    }
  }
  return 0;
}
