// One layer's keys, turned into a RotarySpec.

#include <algorithm>
#include <charconv>

#include "config/model.h"
#include "frequency/schedules.h"

namespace posenc::config {
namespace {

constexpr const char* kIgnored = "would be ignored by this model's code, which uses another value; make the two agree";

// The object that holds the layer's rotary keys.
Object parameters_of(const Model& model, const Layer& layer) {
  const Family& family = model.family;
  const Object scaling(model.in_file("rope_scaling"));
  if (!Object(model.unread("rope_scaling")).empty())
    model.unread("rope_scaling").fail("is not read by this model; use rope_parameters");
  const bool flat = !family.has(kSplit | kNested);
  Object one_set = flat && scaling.empty() ? Object(model["rope_parameters"]) : scaling;
  for (const char* type : {"full_attention", "sliding_attention"}) {
    if (one_set[type]) one_set[type].fail("is not read by this model, which takes no layer types there");
  }
  if (flat) return one_set;
  const Object by_type(model["rope_parameters"]);
  for (const char* key : {"rope_theta", "rope_type"}) {
    if (by_type[key]) by_type[key].fail("must be inside an object for each layer type");
  }
  Object own(by_type[layer.type]);
  if (family.has(kNested)) {
    if (!scaling.empty()) scaling.self().fail("is not read by this model; use rope_parameters");
    own["rope_theta"].positive();
  } else if (!scaling.empty() && (layer.full || family.has(kScaledSliding))) {
    if (scaling["type"] && !scaling["rope_type"] &&
        scaling["type"].text() != (own["rope_type"] ? own["rope_type"].text() : "default")) {
      scaling["type"].fail("would be ignored by this model's code; name it rope_type");
    }
    own.merge(scaling);
  }
  return own;
}

class SpecReader {
 public:
  SpecReader(const Model& model, const Layer& layer, std::optional<int64_t> length)
      : model_(model),
        family_(model.family),
        layer_(layer),
        length_(length),
        own_(family_.has(kRotaryDim) ? Object(model.file.self().absent()) : parameters_of(model, layer)),
        flat_(!family_.has(kSplit | kNested)) {}

  RotarySpec read() {
    const std::string_view type = schedule_name();
    read_head();
    read_base();
    read_span(type);
    read_pairing();
    if (type != "default") read_scaling(type);
    read_axes();
    read_query_scales();
    return spec_;
  }

 private:
  Field type_field() const { return own_["rope_type"].or_else(own_["type"]); }

  std::string_view schedule_name() const {
    const std::string_view type = type_field() ? type_field().text() : "default";
    if (type == "mrope" && family_.has(kSectioned)) return "default";
    return family_.has(kPhi3) && (type == "su" || type == "yarn") ? "longrope" : type;
  }

  static void refuse_null(const Field& field) {
    if (field.is_null())
      field.fail("is null, which this model's code does not read as absent; give a value or remove it");
  }

  int64_t max_positions() const {
    if (family_.has(kLongContextFlag) && model_["use_long_context"].flag_or(false)) return 16384;
    return model_["max_position_embeddings"].integer_or(family_.sizes.max_positions, 1, kMaxLength);
  }

  int64_t original_length() const {
    constexpr const char* kKey = "original_max_position_embeddings";
    const Field field = flat_ && !family_.has(kPhiMoe) ? model_[kKey].or_else(own_[kKey]) : own_[kKey];
    if (family_.has(kSectioned) && own_[kKey] && own_[kKey].positive() != field.positive())
      field.fail(kIgnored);  // in a flat file
    return field ? field.integer(2, kMaxLength) : max_positions();
  }

  int64_t needed_length() const {
    if (!length_)
      type_field().fail("is a schedule that depends on the sequence's length; give a length",
                        StatusCode::invalid_argument);
    return length_.value_or(1);
  }

  Field own_head_dim() const {
    const Field overrides = model_.file["per_layer_config"];
    if (!family_.has(kGlobalHead)) {
      if (!Object(overrides).empty()) overrides.fail("is not read for this model");
      return model_["head_dim"];
    }
    if (!overrides && !overrides.is_null()) return layer_.full ? model_["global_head_dim"] : model_["head_dim"];
    const Object by_layer(overrides);
    for (const std::string_view key : by_layer.keys()) {
      int64_t index = -1;
      std::from_chars(key.data(), key.data() + key.size(), index);
      if (index == layer_.index) return Object(by_layer[key])["head_dim"].or_else(model_["head_dim"]);
    }
    return model_["head_dim"];
  }

  void read_head() {
    const Sizes& sizes = family_.sizes;
    const Field given = own_head_dim();
    if (family_.has(kLatent)) {
      spec_.rotary_dim = model_["qk_rope_head_dim"].integer_or(64, 2, kMaxChannels);
      spec_.head_dim = model_["qk_nope_head_dim"].integer_or(sizes.head_dim, 0, kMaxChannels) + spec_.rotary_dim;
      spec_.span = Span::trailing;
      return;
    }
    if (given && !family_.has(kFixedHead)) {
      spec_.head_dim = given.integer(2, kMaxChannels);
    } else if (sizes.head_dim != 0 && !given.is_null()) {
      spec_.head_dim = sizes.head_dim;
    } else {
      const Field hidden = model_["hidden_size"];
      spec_.head_dim = hidden.integer_or(sizes.hidden, 1, kMaxLength) * (family_.has(kDoubleHead) ? 2 : 1) /
                       model_["num_attention_heads"].integer_or(sizes.heads, 1, kMaxLength);
      if (spec_.head_dim < 2 || spec_.head_dim > kMaxChannels)
        hidden.fail("over num_attention_heads must be from 2 to 65536");
      if (given && given.integer(2, kMaxChannels) != spec_.head_dim) given.fail(kIgnored);
    }
    spec_.rotary_dim = spec_.head_dim;
  }

  // The layer's own value, else the model's, else the default. A value under a name that goes unread must agree.
  double shared_value(const char* own_key, const char* model_key, double absent) const {
    if (own_[own_key]) return own_[own_key].positive();
    const double value = model_[model_key].positive_or(absent);
    if (const Field unread = model_.unread(model_key); unread && unread.positive() != value) unread.fail(kIgnored);
    return value;
  }

  void read_base() {
    if (family_.has(kRotaryDim)) return;
    const bool local = family_.has(kSplit) && !layer_.full;
    spec_.base = shared_value("rope_theta", local ? "rope_local_base_freq" : "rope_theta", family_.base);
    if (local && family_.has(kScaledSliding) && !own_["rope_theta"])
      refuse_null(model_.in_file("rope_local_base_freq"));
    // A base in the file loses to rope_scaling's lack of one, and to the family's default parameters.
    const Field parameters = model_.in_file("rope_parameters");
    const bool by_default =
        !parameters && model_.defaults["rope_parameters"] && Object(model_.in_file("rope_scaling")).empty();
    const Field lost = by_default ? model_.in_file("rope_theta") : Object(parameters)["rope_theta"];
    if (lost && lost.positive() != spec_.base) lost.fail(kIgnored);
    if (family_.layers.rotating == Rotating::own_base && model_["layer_rope_theta"])
      spec_.base = model_["layer_rope_theta"][layer_.index].positive();
  }

  void read_span(std::string_view type) {
    constexpr const char* kKey = "partial_rotary_factor";
    const Field field = own_[kKey].or_else(model_[kKey]);
    const Field span = model_["rotary_dim"];
    if (family_.has(kRotaryDim)) {
      spec_.rotary_dim = span.integer_or(64, 2, std::max<int64_t>(spec_.head_dim, 2));
      if (spec_.rotary_dim % 2 != 0) span.fail("must be even");
      return;
    }
    const double absent = family_.fraction == 0 || (family_.has(kNested) && type != "default") ? 1 : family_.fraction;
    if (absent != 1) refuse_null(field);
    if (!flat_ && !own_[kKey] && field && field.positive() != absent)
      field.fail("must be inside rope_parameters, for each layer type");
    const double fraction = shared_value(kKey, kKey, absent);
    if (fraction > 1) return field.fail("must be at most 1");
    if (type == "proportional") {
      spec_.scaling.fraction = fraction;
    } else if (family_.fraction != 0) {
      spec_.rotary_dim = static_cast<int64_t>(static_cast<double>(spec_.rotary_dim) * fraction);
    } else if (fraction != 1 && (type != "default" || family_.has(kWholeHead))) {
      field.fail("must be 1: this model rotates whole heads");
    }
    if (spec_.rotary_dim < 2 || spec_.rotary_dim % 2 != 0) {
      (spec_.rotary_dim == spec_.head_dim ? model_["head_dim"] : field)
          .fail("leaves " + std::to_string(spec_.rotary_dim) +
                " channels to rotate; that must be even, and at least 2");
    }
    if (span.is_number() && span.positive() != static_cast<double>(spec_.rotary_dim))
      span.fail("would be ignored by this model's code; set partial_rotary_factor to give that span");
  }

  void read_pairing() {
    const Field flag = model_["rope_interleave"];
    if (family_.has(kInterleaveFlag)) refuse_null(flag);
    if (family_.has(kAdjacent)) spec_.pairing = Pairing::adjacent;
    if (family_.has(kDeinterleave) || (family_.has(kInterleaveFlag) && flag.flag_or(true)))
      spec_.pairing = Pairing::deinterleave;
    spec_.reversed = family_.has(kReversed);
  }

  std::vector<double> factors(const Field& list) const {
    if (list.size() != spec_.rotary_dim / 2)
      list.fail("must have one value for each of the " + std::to_string(spec_.rotary_dim / 2) + " pairs");
    std::vector<double> values;
    for (int64_t i = 0; i < std::min(list.size(), kMaxChannels); ++i) values.push_back(list[i].positive());
    return values;
  }

  void read_extension(Schedule schedule, bool factor_is_optional) {
    Scaling& s = spec_.scaling;
    s.schedule = schedule;
    s.original_length = original_length();
    const Field factor = own_["factor"];
    s.factor = !factor && factor_is_optional
                   ? static_cast<double>(max_positions()) / static_cast<double>(s.original_length)
                   : factor.positive();
    if (schedule != Schedule::llama3) s.attention_factor = own_["attention_factor"].positive_or(0);
  }

  void read_yarn() {
    Scaling& s = spec_.scaling;
    read_extension(Schedule::yarn, own_["factor"].is_null());
    for (auto [key, beta] : {std::pair("beta_fast", &s.beta_fast), std::pair("beta_slow", &s.beta_slow)}) {
      if (const double given = own_[key].not_negative_or(0); given != 0) *beta = given;
    }
    s.mscale = own_["mscale"].not_negative_or(0);
    s.mscale_all_dim = own_["mscale_all_dim"].not_negative_or(0);
    if (flat_) refuse_null(own_["truncate"]);
    s.truncate = own_["truncate"].flag_or(true) || !flat_;
  }

  void read_dynamic() {
    Scaling& s = spec_.scaling;
    const double alpha = family_.has(kAlpha) ? own_["alpha"].not_negative_or(0) : 0;
    if (alpha == 0) {
      s = {Schedule::dynamic_ntk, own_["factor"].positive(), max_positions(), needed_length()};
      return;
    }
    s = {Schedule::ntk_alpha, alpha};
    if (length_ > max_positions())
      own_["alpha"].fail("is dropped by this model's code past max_position_embeddings", StatusCode::unsupported);
  }

  void read_scaling(std::string_view type) {
    Scaling& s = spec_.scaling;
    if (family_.has(kUnscaled) || (family_.has(kPhi3 | kPhiMoe) && type != "longrope")) {
      type_field().fail("is \"" + std::string(type.substr(0, 40)) + "\", which this model does not have");
    } else if (type == "linear") {
      s = {Schedule::linear, own_["factor"].positive()};
    } else if (type == "proportional") {
      s.schedule = Schedule::proportional;
      s.factor = own_["factor"].positive_or(1);
    } else if (type == "dynamic") {
      read_dynamic();
    } else if (type == "yarn") {
      read_yarn();
    } else if (type == "llama3") {
      read_extension(Schedule::llama3, false);
      s.low_freq_factor = own_["low_freq_factor"].positive();
      s.high_freq_factor = own_["high_freq_factor"].positive();
      if (s.high_freq_factor < s.low_freq_factor) own_["high_freq_factor"].fail("must be at least low_freq_factor");
    } else if (type == "longrope") {
      read_extension(Schedule::longrope, true);
      s.short_factors = factors(own_["short_factor"]);
      s.long_factors = factors(own_["long_factor"]);
      s.length = needed_length();
    } else {
      type_field().fail("is an unknown scaling type, \"" + std::string(type.substr(0, 40)) + "\"");
    }
    if (family_.has(kPhiMoe)) {
      s.attention_factor = own_["short_mscale"].positive();
      if (s.length > s.original_length)
        own_["long_factor"].fail(
            "is never applied by this model's code, so past the original length there is no sure answer",
            StatusCode::unsupported);
    }
    if (const double all = family_.has(kLatent) ? own_["mscale_all_dim"].not_negative_or(0) : 0; all != 0) {
      spec_.softmax_factor = std::pow(detail::yarn_gain(own_["factor"].positive(), all), 2);
    }
  }

  void read_axes() {
    if (!family_.has(kSectioned | kInterleaved | kErnie)) return;
    const Field list = own_["mrope_section"].or_else(model_.defaults["mrope_section"]);
    if (list.size() != 3) return list.fail("must have three entries");
    const int64_t pairs = spec_.rotary_dim / 2;
    std::vector<int64_t> sections{list[0].integer(0, kMaxChannels), list[1].integer(0, kMaxChannels),
                                  list[2].integer(0, kMaxChannels)};
    if (family_.has(kInterleaved)) {  // the first section is whatever the other two leave
      sections[1] = std::min(sections[1], (pairs + 1) / 3);
      sections[2] = std::min(sections[2], pairs / 3);
      sections[0] = pairs - sections[1] - sections[2];
    }
    if (sections[0] + sections[1] + sections[2] != pairs)
      list.fail("must sum to the " + std::to_string(pairs) + " pairs that rotate");
    spec_.axes = {family_.has(kSectioned) ? AxisLayout::sectioned
                  : family_.has(kErnie)   ? AxisLayout::ernie
                                          : AxisLayout::interleaved,
                  sections};
  }

  void read_query_scales() {
    if (family_.has(kQueryScale))
      spec_.query_scale = {own_["llama_4_scaling_beta"].not_negative_or(0), original_length()};
    if (!family_.has(kUnrotatedQueryScale)) return;
    const Field tuning = model_["attn_temperature_tuning"];
    if (tuning.is_number() ? tuning.not_negative_or(0) != 0 : tuning.flag_or(true)) {  // early files have 4 for true
      spec_.unrotated_query_scale = {model_["attn_scale"].not_negative_or(0.1),
                                     model_["floor_scale"].integer_or(8192, 1, kMaxLength), 1};
    }
  }

  const Model& model_;
  const Family& family_;
  const Layer& layer_;
  std::optional<int64_t> length_;
  Object own_;
  bool flat_;
  RotarySpec spec_;
};

}  // namespace

RotarySpec read_spec(const Model& model, const Layer& layer, std::optional<int64_t> length) {
  return SpecReader(model, layer, length).read();
}

}  // namespace posenc::config
