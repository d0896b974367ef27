#include <algorithm>
#include <cmath>
#include <numeric>

#include "config/model.h"
#include "gguf/keys.h"
#include "gguf/model.h"

namespace posenc::gguf {
namespace {

using config::Field;
using config::kMaxLength;

constexpr double kDefaultBase = 10000;

// YaRN's gain on the magnitude. Unlike detail::yarn_gain(), it is not held at 1 for a factor below 1.
double gain(double factor, double k) { return 1 + 0.1 * k * std::log(factor); }

class SpecReader {
 public:
  explicit SpecReader(const Model& model) : model_(model), architecture_(model.architecture), keys_(model.keys) {}

  Specs read(std::optional<int64_t> length) {
    spec_.pairing = architecture_.pairing;
    spec_.base = keys_["rope.freq_base"].positive_or(kDefaultBase);
    read_sizes();
    read_axes();
    read_schedule();
    read_magnitude();
    read_factors(length);
    read_query_scale();
    must_repeat(keys_["attention.max_alibi_bias"], 0);
    return {.global = spec_, .sliding = sliding_spec(), .notes = notes_};
  }

 private:
  int64_t head_dim() const {
    const Field latent = keys_["attention.key_length_mla"];  // key_length is then that of the compressed cache
    if (architecture_.latent && latent.integer_or(0, 0, kMaxChannels) > 0) return latent.integer(2, kMaxChannels);
    if (const Field given = keys_["attention.key_length"]) return given.integer(2, kMaxChannels);
    // Where the layers' head counts differ, the first layer's gives the size of all their heads.
    const Field counts = keys_["attention.head_count"];
    const int64_t heads = (counts.is_number() ? counts : counts[0]).integer(1, kMaxLength);
    return keys_["embedding_length"].integer(2 * heads, kMaxChannels * heads) / heads;
  }

  int64_t span_of(const Field& count, int64_t absent, int64_t head_dim) const {
    const int64_t span = count ? count.integer(2, head_dim) : absent;
    if (span % 2 != 0 || span > head_dim) count.fail("must be even, and at most the head's size");
    if (span != head_dim && !architecture_.partial && !architecture_.latent) {
      count.fail("is " + std::to_string(span) + ", but this architecture rotates its whole head of " +
                 std::to_string(head_dim));
    }
    return span;
  }

  void read_sizes() {
    const Field count = keys_["rope.dimension_count"];
    if (architecture_.latent && !count) count.fail("is missing");
    spec_.head_dim = head_dim();
    spec_.rotary_dim = span_of(count, spec_.head_dim, spec_.head_dim);
    spec_.span = architecture_.latent ? Span::trailing : Span::leading;
  }

  void read_axes() {
    const Field order = keys_["rope.section_order"];
    if (order && order.text() != "tyxz") order.fail("must be \"tyxz\"", StatusCode::unsupported);
    const Field key = keys_["rope.dimension_sections"];
    if (architecture_.axes == AxisLayout::none || (architecture_.axes_optional && !key)) return;
    const int64_t pairs = spec_.rotary_dim / 2;
    if (key.size() != 4) key.fail("must have 4 values");
    std::vector<int64_t> sections(4);
    for (int64_t axis = 0; axis < 4; ++axis) sections[axis] = key[axis].integer(0, pairs);
    const int64_t sum = std::reduce(sections.begin(), sections.end());
    if (sum == 0 && architecture_.axes_optional) return;
    if (sum != pairs || sections[0] == 0 || sections[1] == 0)
      return key.fail("must sum to the " + std::to_string(pairs) + " pairs, and start with two that are not 0");

    spec_.pairing = Pairing::half;
    if (architecture_.axes == AxisLayout::interleaved) {
      // Three axes take turns. A pair whose axis has had its share follows a fourth.
      std::vector<int64_t> axes(pairs);
      for (int64_t pair = 0; pair < pairs; ++pair) axes[pair] = pair / 3 < sections[pair % 3] ? pair % 3 : 3;
      if (std::ranges::count(axes, 3) > 0) {
        spec_.axes = {.layout = AxisLayout::listed, .pair_axes = axes};
        notes_.emplace_back(
            "llama.cpp puts some pairs on a fourth axis, which it holds at 0 for text; transformers "
            "puts them on the first");
        return;
      }
    }
    if (sections[3] == 0) sections.pop_back();
    spec_.axes = {.layout = architecture_.axes, .sections = sections};
  }

  int64_t original_length() const {
    return keys_["rope.scaling.original_context_length"].or_else(keys_["context_length"]).integer(1, kMaxLength);
  }

  bool has_longer_context() const {
    const int64_t length = keys_["context_length"].integer(1, kMaxLength);
    return length > original_length();
  }

  void read_schedule() {
    const Field type = keys_["rope.scaling.type"];
    type_ = type ? type.text() : "linear";
    if (type_ != "none" && type_ != "linear" && type_ != "yarn" && type_ != "longrope")
      type.fail("is " + config::in_quotes(type_) + "; it must be none, linear, yarn or longrope",
                StatusCode::unsupported);

    const Field older = keys_["rope.scale_linear"];
    const Field key = keys_["rope.scaling.factor"].or_else(older);
    const double given = key.not_negative_or(0);  // 0 stands for none
    factor_ = given == 0 || type_ == "none" ? 1 : given;
    if (given != 0) must_repeat(key, factor_);
    must_repeat(older, given);
    keys_["rope.scaling.original_context_length"].integer_or(0, 0, kMaxLength);  // files give it with any schedule

    const auto beta = [&](const Field& field, double usual) {
      if (architecture_.yarn.reads_betas) return field.positive_or(usual);
      must_repeat(field, usual);
      return usual;
    };
    const double beta_fast = beta(keys_["rope.scaling.yarn_beta_fast"], Scaling().beta_fast);
    const double beta_slow = beta(keys_["rope.scaling.yarn_beta_slow"], Scaling().beta_slow);
    must_repeat(keys_["rope.scaling.yarn_ext_factor"], type_ == "yarn" ? 1 : 0);

    if (factor_ == 1) return;
    spec_.scaling = {.schedule = Schedule::linear, .factor = factor_};
    if (type_ != "yarn") return;
    spec_.scaling = {.schedule = Schedule::yarn,
                     .factor = factor_,
                     .original_length = original_length(),
                     .beta_fast = beta_fast,
                     .beta_slow = beta_slow};
    if (architecture_.yarn.note != nullptr) notes_.emplace_back(architecture_.yarn.note);
  }

  void read_magnitude() {
    const Yarn& yarn = architecture_.yarn;
    const Field multiplier = keys_["rope.scaling.yarn_log_multiplier"];
    if (yarn.log_multiplier_unit == 0) must_repeat(multiplier, 0);
    const double k = yarn.log_multiplier_unit == 0 ? 0 : multiplier.not_negative_or(0) / yarn.log_multiplier_unit;

    double magnitude = keys_["rope.scaling.attn_factor"].positive_or(1);
    const bool cancels = k != 0 && yarn.gains_cancel;
    if (type_ == "yarn" && factor_ > 1 && !cancels) magnitude *= gain(factor_, 1) / gain(factor_, k);
    spec_.scaling.attention_factor = magnitude;
    node_factor_ = type_ == "yarn" ? magnitude / gain(factor_, 1) : magnitude;
    if (architecture_.latent) spec_.softmax_factor = std::pow(node_factor_ * gain(factor_, 1) * gain(factor_, k), 2);
    if (!std::isnormal(magnitude) || !std::isnormal(spec_.softmax_factor))
      keys_["rope.scaling"].fail("gives a magnitude or a softmax factor that is out of range");

    // The converter writes either a magnitude or a multiplier of it under this name.
    const Field stated = keys_["rope.scaling.yarn_attn_factor"];
    must_repeat(stated, stated && stated.peek()->is(1.0) ? 1 : magnitude);
  }

  // The values of a frequency tensor, which is empty if the model has none.
  std::vector<double> tensor(const char* name, const std::vector<float>& values, bool allowed, bool needed) const {
    const Field field(nullptr, std::string("the tensor ") + name + ".weight", model_.status);
    const int64_t pairs = spec_.rotary_dim / 2;
    if (values.empty()) {
      if (needed) field.fail("is missing");
    } else if (!allowed) {
      field.fail("is not one that this architecture uses with this rope.scaling.type", StatusCode::unsupported);
    } else if (std::ssize(values) != pairs) {
      field.fail("has " + std::to_string(values.size()) + " values; there are " + std::to_string(pairs) + " pairs");
    } else if (!std::ranges::all_of(values, [](float value) { return value > 0 && std::isfinite(value); })) {
      field.fail("has a value that is not positive and finite");
    } else {
      return {values.begin(), values.end()};
    }
    return {};
  }

  void read_factors(std::optional<int64_t> length) {
    const GgufMetadata& file = model_.metadata;
    const Factors factors = architecture_.factors;
    const bool named = type_ == "longrope";
    const bool takes_two = factors == Factors::long_and_short || (factors == Factors::by_scaling_type && named);
    if (named && !takes_two)
      keys_["rope.scaling.type"].fail("is \"longrope\", which this architecture lacks", StatusCode::unsupported);
    spec_.divisors = tensor("rope_freqs", file.rope_freqs, factors != Factors::none && !takes_two,
                            factors == Factors::global_layers);

    // Phi-3's files do not name the schedule. They show it by a context that is longer than the original.
    const bool extended = takes_two && factor_ == 1 && has_longer_context();
    const bool longrope =
        takes_two && (named || extended || !file.rope_factors_long.empty() || !file.rope_factors_short.empty());
    Scaling& scaling = spec_.scaling;
    scaling.long_factors = tensor("rope_factors_long", file.rope_factors_long, takes_two, longrope);
    scaling.short_factors = tensor("rope_factors_short", file.rope_factors_short, takes_two, longrope);
    if (!longrope) return;
    if (factor_ != 1) keys_["rope.scaling.factor"].fail("must be 1 beside LongRoPE's tensors", StatusCode::unsupported);
    if (!length) {
      Field(nullptr, "LongRoPE", model_.status).fail(config::kNeedsLength, StatusCode::invalid_argument);
    }
    scaling.schedule = Schedule::longrope;
    scaling.original_length = original_length();
    scaling.length = length.value_or(1);
    scaling.factor = keys_["context_length"].positive() / static_cast<double>(scaling.original_length);
  }

  void read_query_scale() {
    spec_.unrotated_query_scale = architecture_.unrotated_query_scale;
    const Field scale = keys_["attention.temperature_scale"];
    const Field period = keys_["attention.temperature_length"];
    if (architecture_.temperature == Temperature::none) return must_repeat(scale, spec_.unrotated_query_scale.beta);
    period.pass_over();
    const double beta = scale.not_negative_or(0);
    if (beta == 0) return;
    const bool own_period = architecture_.temperature == Temperature::temperature_length;
    spec_.query_scale = {.beta = beta, .period = own_period ? period.integer(1, kMaxLength) : original_length()};
    must_repeat(period, static_cast<double>(spec_.query_scale.period));
  }

  RotarySpec sliding_spec() const {
    const Sliding& sliding = architecture_.sliding;
    RotarySpec spec = spec_;
    const Field base = keys_["rope.freq_base_swa"];
    if (sliding.rope == SlidingRope::own_base) spec.base = base.positive_or(spec_.base);
    if (sliding.rope == SlidingRope::local) {
      spec.base = base.positive_or(kDefaultBase);
      spec.scaling = {.attention_factor = node_factor_};
    }
    if (sliding.rope == SlidingRope::unscaled) spec.scaling = {.attention_factor = 1};
    if (architecture_.factors == Factors::global_layers) spec.divisors.clear();

    const Field head = keys_["attention.key_length_swa"];
    const Field count = keys_["rope.dimension_count_swa"];
    if (sliding.own_sizes) {
      spec.head_dim = head.integer(2, kMaxChannels);
      spec.rotary_dim = span_of(count, spec_.rotary_dim, spec.head_dim);
    }
    must_repeat(base, spec.base);
    must_repeat(count, static_cast<double>(spec.rotary_dim));
    if (sliding.window != Window::never) must_repeat(head, static_cast<double>(spec.head_dim));
    return spec;
  }

  const Model& model_;
  const Architecture& architecture_;
  const config::Object& keys_;
  RotarySpec spec_;
  std::vector<std::string> notes_;
  std::string_view type_;   // rope.scaling.type
  double factor_ = 1;       // by which linear scaling or YaRN slows the pairs
  double node_factor_ = 1;  // the attn_factor of ggml's rope node, which under YaRN multiplies it by gain(factor, 1)
};

}  // namespace

Specs read_specs(const Model& model, std::optional<int64_t> length) { return SpecReader(model).read(length); }

}  // namespace posenc::gguf
