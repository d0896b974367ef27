#include "frequency/frequencies.h"

#include "core/refuse.h"

namespace posenc::detail {
namespace {

// round(2^64 * turns) modulo 2^64.
uint64_t fraction_of_turn(DoubleDouble turns) {
  const DoubleDouble scaled = (turns - floor(turns)) * 0x1p32;
  const DoubleDouble high = floor(scaled);
  const double low = std::round((scaled - high).hi * 0x1p32);
  return (static_cast<uint64_t>(high.hi) << 32) + static_cast<uint64_t>(low);
}

}  // namespace

void append_geometric(std::vector<Frequency>& frequencies, DoubleDouble first, DoubleDouble ratio, int64_t count,
                      int64_t axis) {
  frequencies.reserve(frequencies.size() + static_cast<size_t>(count));
  for (int64_t k = 0; k < count; ++k, first = first * ratio) frequencies.push_back({first, axis});
}

bool make_ladder(Status& status, const std::vector<Frequency>& frequencies, Ladder& ladder) {
  constexpr double kMaxRadians = 0x1p20;  // of 100 bits, whole turns take 18 and leave the fraction more than 64
  const DoubleDouble turns_per_radian = 1 / kTwoPi;
  const size_t padded = frequencies.size() + Ladder::kPadding;
  ladder.pairs = static_cast<int64_t>(frequencies.size());
  ladder.high.resize(padded);
  ladder.low.resize(padded);
  ladder.turns.resize(padded);
  ladder.axis.resize(padded);
  for (size_t i = 0; i < frequencies.size(); ++i) {
    if (!(std::abs(frequencies[i].radians.hi) <= kMaxRadians)) {
      return refuse(status, StatusCode::invalid_argument,
                    "the spec gives pair %zu a frequency of %g; it must be finite and at most 2^20 radians a position",
                    i, frequencies[i].radians.hi);
    }
    const DoubleDouble turns = frequencies[i].radians * turns_per_radian;
    const uint64_t fraction = fraction_of_turn(turns);
    ladder.low[i] = static_cast<int32_t>(fraction);
    ladder.high[i] = static_cast<int32_t>((fraction + 0x80000000U) >> 32);  // carries for a negative low half
    ladder.turns[i] = turns.hi;
    ladder.axis[i] = static_cast<int32_t>(frequencies[i].axis);
  }
  return true;
}

}  // namespace posenc::detail
