#include "frequency/schedules.h"

#include <algorithm>

#include "core/refuse.h"
#include "posenc/positions.h"

namespace posenc::detail {
namespace {

DoubleDouble clamp_to_unit(DoubleDouble x) { return std::clamp(x, DoubleDouble(0), DoubleDouble(1)); }

bool require_length(Status& status, const char* name, int64_t value) {
  return require(status, value >= 1 && value <= kMaxPosition + 1, name, value, "in [1, 2^31] for this schedule");
}

bool one_divisor_a_pair(Status& status, const char* name, const std::vector<double>& divisors, int64_t pairs) {
  if (static_cast<int64_t>(divisors.size()) != pairs) {
    return refuse(status, StatusCode::invalid_argument,
                  "%s has %zu values; it must have one for each of %" PRId64 " pairs", name, divisors.size(), pairs);
  }
  const auto bad = std::find_if_not(divisors.begin(), divisors.end(), is_positive);
  return bad == divisors.end() ||
         refuse(status, StatusCode::invalid_argument, "%s[%td] is %g; it must be positive and finite", name,
                bad - divisors.begin(), *bad);
}

void divide_each(std::vector<Frequency>& frequencies, const std::vector<double>& divisors) {
  for (size_t i = 0; i < divisors.size(); ++i) frequencies[i].radians = frequencies[i].radians / divisors[i];
}

// `kept` of the frequency stays as it is, and the rest is slowed by the factor.
void blend(Frequency& frequency, DoubleDouble kept, double factor) {
  frequency.radians = frequency.radians * (kept + (1 - kept) / factor);
}

void apply_llama3(const Scaling& scaling, std::vector<Frequency>& frequencies) {
  const DoubleDouble turns_per_radian = static_cast<double>(scaling.original_length) / kTwoPi;
  const DoubleDouble band = DoubleDouble(scaling.high_freq_factor) - scaling.low_freq_factor;
  for (Frequency& frequency : frequencies) {
    const DoubleDouble past_low = frequency.radians * turns_per_radian - scaling.low_freq_factor;
    // With no band between the two factors (Llama 4 Scout), the ramp is a step.
    blend(frequency, band.hi > 0 ? clamp_to_unit(past_low / band) : past_low.hi < 0 ? 0 : 1, scaling.factor);
  }
}

bool apply_yarn(Status& status, const RotarySpec& spec, std::vector<Frequency>& frequencies) {
  const Scaling& scaling = spec.scaling;
  const auto width = static_cast<double>(spec.rotary_dim);
  const DoubleDouble pairs_per_log = width / 2 / log(DoubleDouble(spec.base));
  const auto pair_that_turns = [&](double times) {
    return pairs_per_log * log(static_cast<double>(scaling.original_length) / (kTwoPi * times));
  };
  DoubleDouble low = pair_that_turns(scaling.beta_fast);
  DoubleDouble high = pair_that_turns(scaling.beta_slow);
  if (scaling.truncate) {
    low = floor(low);
    high = -floor(-high);
  }
  low = std::max(low, DoubleDouble(0));
  high = std::min(high, DoubleDouble(width - 1));
  if (high < low) {
    return refuse(
        status, StatusCode::invalid_argument,
        "YaRN's ramp runs backwards, from pair %g to %g; check original_length, base, beta_fast and beta_slow", low.hi,
        high.hi);
  }
  const DoubleDouble run = low < high ? high - low : 0.001;  // YaRN's own guard against a ramp of no length
  for (size_t i = 0; i < frequencies.size(); ++i) {
    const DoubleDouble ramp = clamp_to_unit((static_cast<double>(i) - low) / run);
    blend(frequencies[i], 1 - ramp, scaling.factor);
  }
  return true;
}

bool check_schedule(Status& status, const RotarySpec& spec) {
  const Scaling& s = spec.scaling;
  const auto on_own_ladder = [&] {
    return spec.frequencies.empty() || refuse(status, StatusCode::invalid_argument,
                                              "this schedule works on the base, so it cannot take frequencies");
  };
  const auto has_original = [&] { return require_length(status, "scaling.original_length", s.original_length); };
  const auto has_length = [&] { return require_length(status, "scaling.length", s.length); };
  switch (s.schedule) {
    case Schedule::none:
      return require(status, s.factor == 1, "scaling.factor", s.factor, "1 when there is no schedule");
    case Schedule::linear: return true;
    case Schedule::dynamic_ntk: return on_own_ladder() && has_original() && has_length();
    case Schedule::ntk_alpha: return on_own_ladder();
    case Schedule::yarn:
      return on_own_ladder() && has_original() &&
             require(status, spec.base > 1, "base", spec.base, "above 1 for YaRN") &&
             require(status, spec.axes.layout != AxisLayout::axial && spec.axes.layout != AxisLayout::pixtral,
                     "axes.layout", static_cast<int>(spec.axes.layout), "one with a single ladder for YaRN") &&
             require_positive(status, "scaling.beta_fast", s.beta_fast) &&
             require_positive(status, "scaling.beta_slow", s.beta_slow) &&
             require_finite(status, "scaling.mscale", s.mscale) &&
             require_finite(status, "scaling.mscale_all_dim", s.mscale_all_dim);
    case Schedule::llama3:
      return has_original() && require_positive(status, "scaling.low_freq_factor", s.low_freq_factor) &&
             require(status, is_positive(s.high_freq_factor) && s.high_freq_factor >= s.low_freq_factor,
                     "scaling.high_freq_factor", s.high_freq_factor, "at least low_freq_factor");
    case Schedule::longrope:
      return has_original() && has_length() &&
             one_divisor_a_pair(status, "scaling.short_factors", s.short_factors, spec.rotary_dim / 2) &&
             one_divisor_a_pair(status, "scaling.long_factors", s.long_factors, spec.rotary_dim / 2);
    case Schedule::proportional:
      return require(status, s.fraction >= 0 && s.fraction <= 1, "scaling.fraction", s.fraction, "in [0, 1]");
  }
  return require_enum(status, "scaling.schedule", s.schedule, Schedule::proportional);
}

bool has_no_unused_field(Status& status, const Scaling& s) {
  const Scaling unset;
  const auto only_for = [&](Schedule owner, const char* name, auto Scaling::* field) {
    return s.schedule == owner || s.*field == unset.*field ||
           refuse(status, StatusCode::invalid_argument, "scaling.%s is set, but scaling.schedule does not use it",
                  name);
  };
  return only_for(Schedule::yarn, "beta_fast", &Scaling::beta_fast) &&
         only_for(Schedule::yarn, "beta_slow", &Scaling::beta_slow) &&
         only_for(Schedule::yarn, "truncate", &Scaling::truncate) &&
         only_for(Schedule::yarn, "mscale", &Scaling::mscale) &&
         only_for(Schedule::yarn, "mscale_all_dim", &Scaling::mscale_all_dim) &&
         only_for(Schedule::llama3, "low_freq_factor", &Scaling::low_freq_factor) &&
         only_for(Schedule::llama3, "high_freq_factor", &Scaling::high_freq_factor) &&
         only_for(Schedule::longrope, "short_factors", &Scaling::short_factors) &&
         only_for(Schedule::longrope, "long_factors", &Scaling::long_factors) &&
         only_for(Schedule::proportional, "fraction", &Scaling::fraction);
}

}  // namespace

bool check_scaling(Status& status, const RotarySpec& spec) {
  return require_positive(status, "base", spec.base) &&
         require_positive(status, "scaling.factor", spec.scaling.factor) && check_schedule(status, spec) &&
         has_no_unused_field(status, spec.scaling) &&
         (spec.divisors.empty() || one_divisor_a_pair(status, "divisors", spec.divisors, spec.rotary_dim / 2)) &&
         require_positive(status, "the magnitude (scaling.attention_factor)",
                          static_cast<float>(magnitude_of(spec.scaling)));
}

DoubleDouble scaled_log_base(const RotarySpec& spec) {
  const Scaling& scaling = spec.scaling;
  const DoubleDouble log_base = log(DoubleDouble(spec.base));
  const bool dynamic = scaling.schedule == Schedule::dynamic_ntk && scaling.length > scaling.original_length;
  if (spec.rotary_dim == 2 || (!dynamic && scaling.schedule != Schedule::ntk_alpha)) return log_base;
  DoubleDouble stretch = scaling.factor;
  if (dynamic) {
    const auto original = static_cast<double>(scaling.original_length);
    stretch = stretch * (static_cast<double>(scaling.length) - original) / original + 1;
  }
  // base * stretch^(d / (d - 2)), which slows the last pair by exactly `stretch`.
  const auto width = static_cast<double>(spec.rotary_dim);
  return log_base + log(stretch) * width / (width - 2);
}

bool scale_frequencies(Status& status, const RotarySpec& spec, std::vector<Frequency>& frequencies) {
  const Scaling& scaling = spec.scaling;
  switch (scaling.schedule) {
    case Schedule::proportional: {
      const auto turning = static_cast<size_t>(scaling.fraction * static_cast<double>(spec.rotary_dim) / 2);
      for (size_t i = turning; i < frequencies.size(); ++i) frequencies[i].radians = 0;
      [[fallthrough]];
    }
    case Schedule::linear:
      for (Frequency& frequency : frequencies) frequency.radians = frequency.radians / scaling.factor;
      break;
    case Schedule::llama3: apply_llama3(scaling, frequencies); break;
    case Schedule::longrope:
      divide_each(frequencies, scaling.length > scaling.original_length ? scaling.long_factors : scaling.short_factors);
      break;
    case Schedule::yarn:
      if (!apply_yarn(status, spec, frequencies)) return false;
      break;
    default: break;
  }
  divide_each(frequencies, spec.divisors);
  return true;
}

std::optional<int64_t> last_position_of(const RotarySpec& spec) {
  const Scaling& s = spec.scaling;
  if (s.schedule == Schedule::dynamic_ntk && spec.rotary_dim > 2) return std::max(s.length, s.original_length) - 1;
  if (s.schedule == Schedule::longrope && s.length <= s.original_length && s.short_factors != s.long_factors)
    return s.original_length - 1;
  return std::nullopt;
}

double magnitude_of(const Scaling& s) {
  if (s.attention_factor != 0) return s.attention_factor;
  if (s.schedule == Schedule::yarn) {
    const bool both = s.mscale != 0 && s.mscale_all_dim != 0;
    return both ? yarn_gain(s.factor, s.mscale) / yarn_gain(s.factor, s.mscale_all_dim) : yarn_gain(s.factor, 1);
  }
  if (s.schedule == Schedule::longrope && s.factor > 1) {
    return std::sqrt(1 + std::log(s.factor) / std::log(static_cast<double>(s.original_length)));
  }
  return 1;
}

}  // namespace posenc::detail
