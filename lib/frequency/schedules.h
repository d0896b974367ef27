#pragma once

#include <optional>
#include <vector>

#include "frequency/frequencies.h"
#include "posenc/rotary.h"

namespace posenc::detail {

// Each takes a spec whose rotary_dim is filled in.
bool check_scaling(Status& status, const RotarySpec& spec);

// ln(base), after the schedules that stretch it.
DoubleDouble scaled_log_base(const RotarySpec& spec);

// The schedules that change each pair's frequency, then the divisors.
bool scale_frequencies(Status& status, const RotarySpec& spec, std::vector<Frequency>& frequencies);

// The last position of a sequence that has these frequencies, unless every longer one has them too.
std::optional<int64_t> last_position_of(const RotarySpec& spec);

double magnitude_of(const Scaling& scaling);

// YaRN's 1 + 0.1 * mscale * ln(factor), or 1 for a model that was not extended.
inline double yarn_gain(double factor, double mscale) { return factor <= 1 ? 1 : 1 + 0.1 * mscale * std::log(factor); }

}  // namespace posenc::detail
