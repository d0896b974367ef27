// Any text is refused with a printable message, or gives specs that create() takes and that each layer gives when
// asked alone.

#include <algorithm>
#include <cstdlib>

#include "posenc/c_api.h"
#include "posenc/scheme.h"

namespace {

using namespace posenc;

void require(bool holds) {
  if (!holds) std::abort();
}

void require_printable(std::string_view text) {
  require(!text.empty() && std::ranges::all_of(text, [](char byte) { return byte >= ' ' && byte <= '~'; }));
}

std::vector<double> frequencies(const RotarySpec& spec) { return Rotary::create(spec).value().frequencies(); }

void check_rotary(std::string_view text, ConfigOptions options, const Result<PositionalScheme>& scheme) {
  const Result<std::vector<LayerGroup>> groups = parse_rotary_layers(text, options);
  if (!groups.ok()) return require_printable(groups.status().message());
  for (const LayerGroup& group : groups.value()) {
    options.layer = group.layers.back();
    const Result<RotarySpec> alone = parse_rotary_config(text, options);
    require(group.spec ? frequencies(alone.value()) == frequencies(*group.spec)
                       : alone.status().code() == StatusCode::no_rotary);
    if (!scheme.ok()) continue;
    const std::optional<RotarySpec>& whole = scheme.value().stacks[0].layer(*options.layer)->rotary;
    require(whole && group.spec ? frequencies(*whole) == frequencies(*group.spec) : !whole && !group.spec);
  }
}

void check_scheme(std::string_view text, const std::string& family, const Result<PositionalScheme>& scheme) {
  if (!scheme.ok()) return require_printable(scheme.status().message());
  for (const std::string& sentence : scheme.value().left_out) require_printable(sentence);
  for (const std::string& sentence : scheme.value().notes) require_printable(sentence);
  posenc_scheme* made = nullptr;  // which creates every encoding
  require(posenc_scheme_from_config(text.data(), text.size(), 9000, family.c_str(), &made).code == POSENC_OK);
  posenc_scheme_destroy(made);
}

}  // namespace

// A file with the model_type "?" gets a drawn one, so that every family meets every key.
extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  static const std::vector<FamilyInfo> kFamilies = config_families();
  std::string text(reinterpret_cast<const char*>(data), size);
  const std::string& drawn = kFamilies[std::hash<std::string>()(text) % kFamilies.size()].model_type;
  if (const size_t at = text.find(R"("?")"); at != std::string::npos) text.replace(at + 1, 1, drawn);
  const std::string family = size % 4 == 1 ? drawn : "";
  const ConfigOptions options{.length = 9000, .family = family};
  const Result<PositionalScheme> scheme = parse_positional_scheme(text, options);
  check_scheme(text, family, scheme);
  check_rotary(text, options, scheme);
  return 0;
}
