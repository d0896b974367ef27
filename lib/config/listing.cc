// The tables, as config_families() shows them.

#include <algorithm>

#include "config/keys.h"
#include "config/wrapper.h"
#include "posenc/config.h"

namespace posenc {
namespace config {
namespace {

struct Remark {
  bool holds;
  std::string text;
};

std::string joined(std::initializer_list<Remark> remarks) {
  std::string text;
  for (const Remark& remark : remarks) {
    if (remark.holds) text.append(text.empty() ? "" : ", ").append(remark.text);
  }
  return text;
}

std::string notes_on(const Family& family) {
  const Input::Kind input = family.input.value_or(Input()).kind;
  const bool rotates = family.encoding == Encoding::rotary;
  const Condition& when = family.when;
  return joined({
      {!when.key.empty(),
       "if " + std::string(when.key) + " is " + std::string(when.value.empty() ? "given" : when.value)},
      {family.vision.has_value(), "patches"},
      {input == Input::table, "learned table"},
      {input == Input::sinusoid, "sinusoid"},
      {input == Input::grid_of_image || input == Input::grid_of_count, "learned grid"},
      {family.encoding == Encoding::alibi, "ALiBi"},
      {family.encoding == Encoding::t5, "T5's buckets"},
      {family.encoding == Encoding::none && input == Input::none, "no encoding"},
      {rotates && family.head == Head::latent, "trailing span"},
      {rotates && family.fraction != 0 && family.fraction != 1, "partial span"},
      {rotates && family.has_parameters_by_type(), "by layer type"},
      {!family.vision && family.axes.layout != AxisLayout::none, "several axes"},
      {family.window.in != Windowed::no_layer, "window"},
      {!family.encoder.keys.empty(), "encoder and decoder"},
      {!family.left_out.empty(), "partly left out"},
      {family.source == Source::publisher, "not tested: read from its own code"},
      {family.source == Source::port, "not tested: read from an engine's port"},
  });
}

std::string notes_on(const Wrapper& wrapper) {
  return joined({{true, "wraps its " + std::string(wrapper.key)},
                 {wrapper.first_position > 0, "counts from " + std::to_string(wrapper.first_position.value_or(0))},
                 {wrapper.video_time.has_value(), "prompt positions"},
                 {!wrapper.left_out.empty(), "partly left out"}});
}

}  // namespace
}  // namespace config

std::vector<FamilyInfo> config_families() {
  using namespace config;
  std::vector<FamilyInfo> all;
  const auto add = [&](Names types, Pairing pairing, double base, const std::string& notes) {
    for (const std::string_view type : split(types))
      all.push_back({.model_type = std::string(type), .pairing = pairing, .base = base, .notes = notes});
  };
  for (const Family* row : all_rows()) {
    const Family family = completed(*row);
    const bool rotates = family.encoding == Encoding::rotary;
    add(family.model_types, rotates ? *family.pairing : Pairing::half, rotates ? family.base : 0, notes_on(family));
  }
  for (const Wrapper& wrapper : wrappers()) add(wrapper.model_types, Pairing::half, 0, notes_on(wrapper));
  return all;
}

}  // namespace posenc
