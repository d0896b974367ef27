#pragma once

#include <cstdint>
#include <memory>
#include <variant>
#include <vector>

#include "posenc/status.h"
#include "posenc/view.h"

namespace posenc {

// Which channels form pair i of a span of r channels.
enum class Pairing : int32_t {
  half,          // (i, i + r/2)
  adjacent,      // (2i, 2i + 1)
  deinterleave,  // read as adjacent, written as half; r is at most 1,024
};

// Which end of the head rotates, when not all of it does.
enum class Span : int32_t { leading, trailing };

enum class Schedule : int32_t { none, linear, dynamic_ntk, ntk_alpha, yarn, llama3, longrope, proportional };

// How a long-context model changes the ladder. docs/rotary.md has the formulas. A field from beta_fast on is refused
// under a schedule that does not use it.
struct Scaling {
  Schedule schedule = Schedule::none;
  double factor = 1;            // alpha, for ntk_alpha
  int64_t original_length = 0;  // dynamic_ntk, yarn, llama3, longrope: the length before extension
  int64_t length = 0;           // dynamic_ntk, longrope: the sequence's largest position + 1
  double attention_factor = 0;  // the magnitude; 0: the schedule's own

  double beta_fast = 32;  // yarn
  double beta_slow = 1;
  bool truncate = true;
  double mscale = 0;
  double mscale_all_dim = 0;

  double low_freq_factor = 1;  // llama3
  double high_freq_factor = 4;

  std::vector<double> short_factors = {};  // longrope, one a pair
  std::vector<double> long_factors = {};

  double fraction = 1;  // proportional: the share of the pairs that turn
};

// Which axis of the positions each pair follows.
enum class AxisLayout : int32_t {
  none,
  sectioned,    // one ladder; runs of sections[0], sections[1], ... pairs
  interleaved,  // one ladder; the axes take turns, and axis 0 gets what is left
  ernie,        // one ladder; axes 1 and 2 alternate over sections[0] + sections[1] pairs, then axis 0
  axial,        // runs as in sectioned, and the ladder restarts in each: base^(-k / sections[a])
  pixtral,      // two equal runs: the ladder's even steps on axis 0, its odd steps on axis 1
  listed,       // one ladder; pair_axes names each pair's axis
};

struct Axes {
  AxisLayout layout = AxisLayout::none;
  std::vector<int64_t> sections = {};  // in pairs
  std::vector<int64_t> pair_axes = {};
};

// A factor on queries alone: 1 + beta * ln(1 + floor((position + offset) / period)).
struct POSENC_API QueryScale {
  double beta = 0;
  int64_t period = 1;
  int64_t offset = 0;

  double at(int64_t position) const;
};

// Pair i turns at base^(-2i / rotary_dim) radians per position, before scaling.
struct RotarySpec {
  int64_t head_dim = 0;
  int64_t rotary_dim = 0;  // 0: the whole head
  double base = 10000;
  Pairing pairing = Pairing::half;
  Span span = Span::leading;
  int64_t block_dim = 0;  // half pairing within blocks of this many channels; 0: one block
  Scaling scaling = {};
  std::vector<double> frequencies = {};  // one a pair, in place of the ladder
  std::vector<double> divisors = {};     // one a pair, applied after the schedule
  Axes axes = {};
  bool reversed = false;  // every pair turns the other way (NanoChat)

  // attend() applies the first two, and takes the third as an option. No other verb applies any.
  double softmax_factor = 1;              // multiplies the attention scale (DeepSeek)
  QueryScale query_scale = {};            // in this layer (Ministral 3)
  QueryScale unrotated_query_scale = {};  // in the model's layers that have no rotation (Llama 4)
};

namespace detail {
struct RotaryData;
}

// A rotary encoding. Immutable, cheap to copy, and safe to share between threads.
class POSENC_API Rotary {
 public:
  static Result<Rotary> create(const RotarySpec& spec);

  Rotary(const Rotary&) = default;  // a move copies, so that no Rotary is ever empty
  Rotary& operator=(const Rotary&) = default;
  ~Rotary() = default;

  const RotarySpec& spec() const&;                  // with rotary_dim filled in
  const std::vector<double>& frequencies() const&;  // radians per position, after scaling
  double magnitude() const;                         // multiplies the rotated channels

  // A temporary gives copies, which outlive it.
  RotarySpec spec() const&& { return spec(); }
  std::vector<double> frequencies() const&& { return frequencies(); }

  const detail::RotaryData& data() const { return *data_; }  // for the library's own use

 private:
  explicit Rotary(std::shared_ptr<const detail::RotaryData> data) : data_(std::move(data)) {}

  std::shared_ptr<const detail::RotaryData> data_;
};

// Borrowed tables of one type and shape, [length, pairs]. Position p reads row p.
struct CosSinTable {
  View cos = {};
  View sin = {};
  Pairing pairing = Pairing::half;
  Span span = Span::leading;
};

// Holds a copy of either, for a program that chooses at run time.
using RotaryEncoding = std::variant<Rotary, CosSinTable>;

namespace detail {

// The first argument of rotate() and scores(): a Rotary, a CosSinTable or a RotaryEncoding, borrowed for one call.
struct RotaryArgument {
  RotaryArgument(const Rotary& computed) : rotary(&computed) {}
  RotaryArgument(const CosSinTable& borrowed) : table(&borrowed) {}
  RotaryArgument(const RotaryEncoding& either)
      : rotary(std::get_if<Rotary>(&either)), table(std::get_if<CosSinTable>(&either)) {}

  const Rotary* rotary = nullptr;
  const CosSinTable* table = nullptr;
};

}  // namespace detail
}  // namespace posenc
