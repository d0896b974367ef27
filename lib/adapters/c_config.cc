// The C interface: the config reader.

#include "adapters/c_types.h"
#include "posenc/config.h"

posenc_status posenc_rotary_from_config_sized(size_t spec_size, const char* json, size_t bytes, int64_t layer,
                                              int64_t length, const char* family, posenc_rotary** rotary) {
  using namespace posenc;
  POSENC_NEED(json, rotary);
  const ConfigOptions options{.layer = layer == -1 ? std::nullopt : std::optional(layer),
                              .length = length == 0 ? std::nullopt : std::optional(length),
                              .family = family ? family : ""};
  return c::to_c(detail::or_out_of_memory(
      [&] { return c::create_rotary(parse_rotary_config({json, bytes}, options), spec_size, rotary); }));
}

posenc_status(posenc_rotary_from_config)(const char* json, size_t bytes, int64_t layer, int64_t length,
                                         const char* family, posenc_rotary** rotary) {
  return posenc_rotary_from_config_sized(posenc::c::kFirstRotarySpecSize, json, bytes, layer, length, family, rotary);
}
