// One layer's keys, turned into a RotarySpec.

#include <algorithm>

#include "config/keys.h"
#include "config/model.h"
#include "frequency/schedules.h"

namespace posenc::config {
namespace {

// The object that holds the layer's rotary keys.
Object parameters_of(const Model& model, const Layer& layer) {
  const Family& family = model.family;
  const Object scaling(model.in_file("rope_scaling"));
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
    own.overlay(scaling);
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

  Reading read() {
    const std::string_view type = schedule_name();
    read_head();
    read_base();
    read_span(type);
    read_pairing();
    if (type != "default") read_scaling(type);
    read_axes();
    read_query_scales();
    note_other_code();
    return {.layer = layer_, .spec = std::move(spec_), .notes = std::move(notes_), .needs_length = needs_length_};
  }

 private:
  void note(const Field& key, const std::string& difference) {
    notes_.push_back(key.name() + " is honoured; transformers 5.17 " + difference);
  }

  void note_other_code() {
    if (family_.has(kOwnCode)) note(model_[family_.layers.gate], "rotates only if it runs the model's own code");
    if (model_.wrapper == nullptr || !model_.wrapper->is_open || model_.is_nested) return;
    for (const char* key : {"rope_theta", "partial_rotary_factor", "rope_scaling"}) {
      if (model_.in_file(key)) note(model_.in_file(key), "does not pass it on to the text model");
    }
  }

  Field type_field() const { return own_["rope_type"].or_else(own_["type"]); }

  std::string_view schedule_name() const {
    const std::string_view type = type_field() ? type_field().text() : "default";
    if (type == "mrope" && family_.has(kSectioned)) return "default";
    if (family_.has(kPhi3) && (type == "su" || type == "yarn")) return "longrope";
    if (!is_among(type, "default dynamic linear llama3 longrope proportional yarn"))
      type_field().fail("is an unknown scaling type, " + in_quotes(type));
    return type;
  }

  static void refuse_null(const Field& field) {
    if (field.is_null())
      field.fail("is null, which this model's code does not read as absent; give a value or remove it");
  }

  int64_t max_positions() const {
    if (family_.has(kLongContextFlag) && model_["use_long_context"].flag_or(false)) return 16384;
    return model_.size("max_position_embeddings", family_.sizes.max_positions, 1, kMaxLength);
  }

  int64_t original_length() const {
    constexpr const char* kKey = "original_max_position_embeddings";
    const Field field = flat_ && !family_.has(kPhiMoe) ? model_[kKey].or_else(own_[kKey]) : own_[kKey];
    return field ? field.integer(2, kMaxLength) : max_positions();
  }

  int64_t needed_length() {
    if (!length_) needs_length_ = type_field();
    return length_.value_or(1);
  }

  Field given_head_dim() const {
    if (family_.has(kGlobalHead) && layer_.full && model_["per_layer_config"].peek() == nullptr)
      return model_["global_head_dim"];
    return model_.is_borrowed ? model_["head_dim"].or_else(model_["kv_channels"]) : model_["head_dim"];
  }

  int64_t divided_head_dim() const {
    const int64_t hidden = model_.size("hidden_size", family_.sizes.hidden, 1, kMaxLength);
    const int64_t heads = model_.size("num_attention_heads", family_.sizes.heads, 1, kMaxLength);
    const int64_t head_dim = hidden * (family_.has(kDoubleHead) ? 2 : 1) / heads;
    if (head_dim < 2 || head_dim > kMaxChannels)
      model_["hidden_size"].fail("over num_attention_heads must be from 2 to 65536");
    return std::clamp<int64_t>(head_dim, 2, kMaxChannels);
  }

  int64_t head_dim() const {
    if (layer_.head_dim != 0) return layer_.head_dim;
    const Field given = given_head_dim();
    if (given && !family_.has(kFixedHead)) return given.integer(2, kMaxChannels);
    const bool has_default = family_.sizes.head_dim != 0 && !given.is_null();
    if (has_default && !model_.is_borrowed) return family_.sizes.head_dim;
    const int64_t divided = divided_head_dim();
    if (has_default && divided != family_.sizes.head_dim)
      given.fail("is missing, and the named family's differs from hidden_size over num_attention_heads; give it");
    if (given && given.integer(2, kMaxChannels) != divided)
      given.fail("would be ignored by this model's code, which divides hidden_size; make the two agree");
    return divided;
  }

  void read_head() {
    if (!family_.has(kLatent)) {
      spec_.rotary_dim = spec_.head_dim = head_dim();
      return;
    }
    spec_.rotary_dim = model_.size("qk_rope_head_dim", 64, 2, kMaxChannels);
    spec_.head_dim = model_.size("qk_nope_head_dim", family_.sizes.head_dim, 0, kMaxChannels) + spec_.rotary_dim;
    spec_.span = Span::trailing;
  }

  void read_base() {
    if (family_.has(kRotaryDim)) return;
    const bool sliding = family_.has(kSplit) && !layer_.full;
    const char* key = sliding && !family_.has(kOneBase) ? "rope_local_base_freq" : "rope_theta";
    const Field base = own_["rope_theta"].or_else(model_[key]);
    spec_.base = base.positive_or(family_.base);
    if (layer_.base != 0) spec_.base = layer_.base;
    if (!sliding || own_["rope_theta"]) return;
    if (family_.has(kScaledSliding)) refuse_null(model_.in_file(key));
    if (family_.has(kOneBase) && spec_.base != family_.base)
      note(base, "leaves the sliding layers at the default base");
  }

  int64_t span_in_channels() const {
    const int64_t span = model_.size("rotary_dim", 64, 2, spec_.head_dim);
    if (span % 2 != 0) model_["rotary_dim"].fail("must be even");
    return span;
  }

  void read_span(std::string_view type) {
    constexpr const char* kKey = "partial_rotary_factor";
    const Field field = own_[kKey].or_else(model_[kKey]);
    if (family_.has(kRotaryDim) || (family_.has(kSpanInChannels) && !field && model_["rotary_dim"])) {
      spec_.rotary_dim = span_in_channels();
      if (family_.has(kSpanInChannels) && spec_.rotary_dim != spec_.head_dim)
        note(model_["rotary_dim"], "rotates the whole head");
      return;
    }
    const double absent = family_.fraction == 0 || (family_.has(kNested) && type != "default") ? 1 : family_.fraction;
    if (absent != 1) refuse_null(field);
    if (!flat_ && !own_[kKey] && field && field.positive() != absent)
      field.fail("must be inside rope_parameters, for each layer type");
    const double fraction = field.positive_or(absent);
    if (fraction > 1) return field.fail("must be at most 1");
    const auto span = static_cast<int64_t>(static_cast<double>(spec_.head_dim) * fraction);
    if (type == "proportional") {
      spec_.scaling.fraction = fraction;
    } else if (family_.fraction != 0) {
      spec_.rotary_dim = span;
    } else if (fraction != 1 && span != spec_.rotary_dim) {
      field.fail("would be ignored by some engines and not by others; it must be 1, as this model rotates whole heads");
    }
    if (spec_.rotary_dim < 2 || spec_.rotary_dim % 2 != 0) {
      (spec_.rotary_dim == spec_.head_dim ? model_["head_dim"] : field)
          .fail("leaves " + std::to_string(spec_.rotary_dim) +
                " channels to rotate; that must be even, and at least 2");
    }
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
    // With one of the two alone, DeepSeek's code still divides one gain by the other, and transformers takes neither.
    const bool lone_mscale = s.mscale_all_dim == 0 ? s.mscale != 0 && s.mscale != 1 : s.mscale == 0;
    if (lone_mscale && s.attention_factor == 0 && s.factor > 1) {
      own_[s.mscale == 0 ? "mscale_all_dim" : "mscale"].fail(
          "would be ignored by some engines and not by others; give both mscale and mscale_all_dim");
    }
    if (flat_) refuse_null(own_["truncate"]);
    s.truncate = own_["truncate"].flag_or(true);
    if (!flat_ && !s.truncate) note(own_["truncate"], "ignores it in a model with layer types");
    // Beside attention_factor, engines differ on which of the two counts, so it is left unused.
    if (const double multiplier = s.attention_factor == 0 ? own_["attn_factor"].positive_or(1) : 1; multiplier != 1) {
      s.attention_factor = detail::magnitude_of(s) * multiplier;
      note(own_["attn_factor"], "does not multiply the magnitude by it");
    }
  }

  void read_dynamic() {
    Scaling& s = spec_.scaling;
    const double alpha = family_.has(kAlpha) ? own_["alpha"].not_negative_or(0) : 0;
    if (alpha == 0) {
      s = {Schedule::dynamic_ntk, own_["factor"].positive(), max_positions(), needed_length()};
      return;
    }
    s = {Schedule::ntk_alpha, alpha};
    if (length_ && length_ > max_positions()) note(own_["alpha"], "drops it past max_position_embeddings");
  }

  void read_scaling(std::string_view type) {
    Scaling& s = spec_.scaling;
    if (family_.has(kUnscaled) || (family_.has(kPhi3 | kPhiMoe) && type != "longrope")) {
      type_field().fail("is " + in_quotes(type) + ", which this model does not have");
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
    }
    if (family_.has(kPhiMoe)) {
      const bool is_long = s.length > s.original_length;
      s.attention_factor = own_[is_long ? "long_mscale" : "short_mscale"].positive();
      own_[is_long ? "short_mscale" : "long_mscale"].pass_over();
      if (is_long) note(own_["long_factor"], "keeps the short factors past the original length");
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
  std::vector<std::string> notes_;
  std::optional<Field> needs_length_;
};

}  // namespace

Reading read_spec(const Model& model, const Layer& layer, std::optional<int64_t> length) {
  return SpecReader(model, layer, length).read();
}

}  // namespace posenc::config
