#include <algorithm>
#include <cstdio>
#include <numbers>

#include "cli/commands.h"
#include "cli/json.h"
#include "cli/model_file.h"

namespace posenc::cli {
namespace {

constexpr const char* kPairings[] = {"half", "adjacent", "deinterleave"};
constexpr const char* kSchedules[] = {"none", "linear", "dynamic_ntk", "ntk_alpha",
                                      "yarn", "llama3", "longrope",    "proportional"};
constexpr const char* kAxisLayouts[] = {"none", "sectioned", "interleaved", "ernie", "axial", "pixtral", "listed"};

// Calls fact(name, value) for all that there is to say of a spec.
template <class Fact>
void describe(const RotarySpec& spec, const Fact& fact) {
  const Rotary rotary = checked(Rotary::create(spec));
  std::vector<double> wavelengths;
  for (const double frequency : rotary.frequencies()) {
    if (frequency != 0) wavelengths.push_back(2 * std::numbers::pi / std::abs(frequency));
  }
  fact("head_dim", spec.head_dim);
  fact("rotary_dim", spec.rotary_dim);
  fact("span", spec.span == Span::leading ? "leading" : "trailing");
  fact("pairing", kPairings[static_cast<int>(spec.pairing)]);
  if (spec.reversed) fact("direction", "reversed");
  fact("base", spec.base);
  fact("schedule", kSchedules[static_cast<int>(spec.scaling.schedule)]);
  if (spec.scaling.schedule != Schedule::none) fact("factor", spec.scaling.factor);
  if (spec.scaling.original_length != 0) fact("original_length", spec.scaling.original_length);
  if (!spec.divisors.empty()) fact("largest_divisor", std::ranges::max(spec.divisors));
  if (std::ssize(wavelengths) != spec.rotary_dim / 2) fact("turning_pairs", std::ssize(wavelengths));
  fact("magnitude", rotary.magnitude());
  if (!wavelengths.empty()) {
    fact("shortest_wavelength", *std::min_element(wavelengths.begin(), wavelengths.end()));
    fact("longest_wavelength", *std::max_element(wavelengths.begin(), wavelengths.end()));
  }
  if (spec.axes.layout != AxisLayout::none) {
    fact("axes", kAxisLayouts[static_cast<int>(spec.axes.layout)]);
    const bool listed = spec.axes.layout == AxisLayout::listed;
    fact(listed ? "pair_axes" : "sections", listed ? spec.axes.pair_axes : spec.axes.sections);
  }
  if (spec.softmax_factor != 1) fact("softmax_factor", spec.softmax_factor);
  for (const auto& [name, scale] :
       {std::pair("query_scale", spec.query_scale), std::pair("unrotated_query_scale", spec.unrotated_query_scale)}) {
    if (scale.beta == 0) continue;
    fact(name + std::string("_beta"), scale.beta);
    fact(name + std::string("_period"), scale.period);
  }
}

std::string text_of(const char* word) { return word; }
std::string text_of(int64_t number) { return std::to_string(number); }

std::string text_of(double number) {
  char text[32];
  std::snprintf(text, sizeof text, "%.9g", number);
  return text;
}

std::string text_of(const std::vector<int64_t>& numbers, bool in_ranges = false) {
  std::string text;
  for (size_t i = 0; i < numbers.size(); ++i) {
    const size_t first = i;
    while (in_ranges && i + 1 < numbers.size() && numbers[i + 1] == numbers[i] + 1) ++i;
    text.append(first == 0 ? "" : ", ").append(text_of(numbers[first]));
    if (i > first) text.append("-").append(text_of(numbers[i]));
  }
  return text;
}

}  // namespace

int inspect(const InspectRequest& request) {
  const Result<std::vector<LayerGroup>> read =
      read_model(request.path, {request.layer, request.length, request.family});
  const bool none = read.status().code() == StatusCode::no_rotary;
  const std::vector<LayerGroup> groups = none ? std::vector<LayerGroup>() : checked(read);
  if (request.json) {
    Json json;
    json.object([&] {
      json.field("rotary", std::any_of(groups.begin(), groups.end(),
                                       [](const LayerGroup& group) { return group.spec.has_value(); }));
      json.list("groups", groups, [&](const LayerGroup& group) {
        json.field("layers", group.layers);
        json.field("rotary", group.spec.has_value());
        if (group.spec)
          describe(*group.spec, [&](const std::string& name, const auto& value) { json.field(name, value); });
        if (!group.notes.empty()) json.field("notes", group.notes);
      });
    });
    std::fputs(json.text().c_str(), stdout);
    return 0;
  }
  if (none) std::puts(read.status().message());
  for (const LayerGroup& group : groups) {
    std::printf("%s %s:%s\n", group.layers.size() == 1 ? "layer" : "layers", text_of(group.layers, true).c_str(),
                group.spec ? "" : " no rotary encoding");
    if (group.spec)
      describe(*group.spec, [](const std::string& name, const auto& value) {
        std::printf("  %-20s %s\n", name.c_str(), text_of(value).c_str());
      });
    for (const std::string& note : group.notes) std::printf("  note: %s\n", note.c_str());
  }
  return 0;
}

int list_families() {
  std::puts("| model_type | Pairing | Default base | Notes |\n|---|---|---|---|");
  for (const FamilyInfo& family : config_families()) {
    const bool own = family.base != 0;
    std::printf("| `%s` | %s | %s | %s |\n", family.model_type.c_str(),
                own ? kPairings[static_cast<int>(family.pairing)] : "", own ? text_of(family.base).c_str() : "",
                family.notes.c_str());
  }
  return 0;
}

}  // namespace posenc::cli
