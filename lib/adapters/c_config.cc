// The C interface: the config reader.

#include "adapters/c_types.h"
#include "posenc/config.h"

posenc_status posenc_rotary_from_config(const char* json, size_t bytes, int64_t layer, int64_t length,
                                        const char* family, posenc_rotary** rotary) {
  POSENC_NEED(json, rotary);
  const posenc::ConfigOptions options{layer == -1 ? std::nullopt : std::optional(layer),
                                      length == 0 ? std::nullopt : std::optional(length), family ? family : ""};
  return posenc::c::create_rotary(posenc::parse_rotary_config({json, bytes}, options), rotary);
}
