// The keys of the long-context schedules.

#include <algorithm>
#include <cmath>

#include "config/keys.h"
#include "config/rotary.h"
#include "frequency/schedules.h"

namespace posenc::config {
namespace {

constexpr Names kSchedules = "default dynamic linear llama3 longrope proportional yarn";

std::vector<double> factors(const Field& list, int64_t pairs) {
  if (list.size() != pairs) list.fail("must have one value for each of the " + std::to_string(pairs) + " pairs");
  std::vector<double> values;
  for (int64_t i = 0; i < std::min(list.size(), kMaxChannels); ++i) values.push_back(list[i].positive());
  return values;
}

void read_extension(Draft& draft, Schedule schedule, bool factor_is_optional) {
  Scaling& s = draft.spec.scaling;
  s.schedule = schedule;
  s.original_length = draft.original_length();
  const Field factor = draft.own["factor"];
  s.factor = !factor && factor_is_optional
                 ? static_cast<double>(draft.max_positions()) / static_cast<double>(s.original_length)
                 : factor.positive();
  if (schedule != Schedule::llama3) s.attention_factor = draft.own["attention_factor"].positive_or(0);
}

void read_yarn(Draft& draft) {
  Scaling& s = draft.spec.scaling;
  const Object& own = draft.own;
  read_extension(draft, Schedule::yarn, own["factor"].is_null());
  for (auto [key, beta] : {std::pair("beta_fast", &s.beta_fast), std::pair("beta_slow", &s.beta_slow)}) {
    if (const double given = own[key].not_negative_or(0); given != 0) *beta = given;
  }
  s.mscale = own["mscale"].not_negative_or(0);
  s.mscale_all_dim = own["mscale_all_dim"].not_negative_or(0);
  // With one of the two alone, DeepSeek's code still divides one gain by the other, and transformers takes neither.
  const bool lone_mscale = s.mscale_all_dim == 0 ? s.mscale != 0 && s.mscale != 1 : s.mscale == 0;
  if (lone_mscale && s.attention_factor == 0 && s.factor > 1) {
    own[s.mscale == 0 ? "mscale_all_dim" : "mscale"].fail(
        "would be ignored by some engines and not by others; give both mscale and mscale_all_dim");
  }
  const bool by_type = draft.model.family.has_parameters_by_type();
  if (!by_type) refuse_null(own["truncate"]);
  s.truncate = own["truncate"].flag_or(true);
  if (by_type && !s.truncate) draft.note(own["truncate"], "ignores it in a model with layer types");
  // Beside attention_factor, engines differ on which of the two counts, so it is left unused.
  if (const double multiplier = s.attention_factor == 0 ? own["attn_factor"].positive_or(1) : 1; multiplier != 1) {
    s.attention_factor = detail::magnitude_of(s) * multiplier;
    draft.note(own["attn_factor"], "does not multiply the magnitude by it");
  }
}

void read_llama3(Draft& draft) {
  Scaling& s = draft.spec.scaling;
  read_extension(draft, Schedule::llama3, false);
  s.low_freq_factor = draft.own["low_freq_factor"].positive();
  s.high_freq_factor = draft.own["high_freq_factor"].positive();
  if (s.high_freq_factor < s.low_freq_factor) draft.own["high_freq_factor"].fail("must be at least low_freq_factor");
}

void read_longrope(Draft& draft) {
  Scaling& s = draft.spec.scaling;
  read_extension(draft, Schedule::longrope, true);
  s.short_factors = factors(draft.own["short_factor"], draft.spec.rotary_dim / 2);
  s.long_factors = factors(draft.own["long_factor"], draft.spec.rotary_dim / 2);
  s.length = draft.length_for(draft.type_field());
}

}  // namespace

std::string_view Draft::schedule() const {
  const Family& family = model.family;
  const std::string_view given = type_field() ? type_field().text() : "default";
  const Value renamed = parse_own(family.renamed);
  const std::string_view name = renamed.find(given) != nullptr ? renamed.find(given)->text : given;
  for (const std::string_view usual : split(kSchedules)) {
    if (usual != name) continue;
    if (usual != "default" && !family.schedules.empty() && !is_among(usual, family.schedules))
      type_field().fail("is " + in_quotes(given) + ", which this model does not have");
    return usual;
  }
  type_field().fail("is an unknown scaling type, " + in_quotes(given));
  return "default";
}

int64_t Draft::original_length() const {
  constexpr const char* kKey = "original_max_position_embeddings";
  const Field field = model.family.has_parameters_by_type() ? own[kKey] : model[kKey].or_else(own[kKey]);
  return field ? field.integer(2, kMaxLength) : max_positions();
}

void read_scaling(Draft& draft) {
  const std::string_view name = draft.schedule();
  if (name == "default") return;
  Scaling& s = draft.spec.scaling;
  const Field factor = draft.own["factor"];
  if (name == "linear") {
    s = {.schedule = Schedule::linear, .factor = factor.positive()};
  } else if (name == "proportional") {
    s.schedule = Schedule::proportional;
    s.factor = factor.positive_or(1);
  } else if (name == "dynamic") {
    s = {.schedule = Schedule::dynamic_ntk,
         .factor = factor.positive(),
         .original_length = draft.max_positions(),
         .length = draft.length_for(draft.type_field())};
  } else {
    (name == "yarn" ? read_yarn : name == "llama3" ? read_llama3 : read_longrope)(draft);
  }
  if (draft.model.family.head != Head::latent) return;
  if (const double all = draft.own["mscale_all_dim"].not_negative_or(0); all != 0)
    draft.spec.softmax_factor = std::pow(detail::yarn_gain(factor.positive(), all), 2);
}

}  // namespace posenc::config
