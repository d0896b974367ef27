// A few guesses are tried against the slowest frequencies. The best is then corrected an octave at a time, each
// octave measuring the error that the one before left, at twice the precision.

#include "posenc/locate.h"

#include <cmath>
#include <numbers>

#include "core/overlap.h"
#include "core/split.h"
#include "kernels/correlate.h"
#include "kernels/sum.h"
#include "ops/common/sinusoid_rows.h"
#include "ops/common/tiles.h"

namespace posenc {
namespace detail {
namespace {

constexpr int64_t kRows = 16;  // located together
constexpr int64_t kGuesses = 16;
constexpr int64_t kMostPairs = kTileFloats / (2 * kRows);  // in one step
static_assert(kGuesses <= kRows);
constexpr double kGuessBandRatio = 4;  // its fastest pair turns a quarter between two guesses, so none is missed
constexpr double kAmbiguousShare = 1 - 2.0 / kGuesses;  // of a wavelength: past it, the first and last guess are near
constexpr double kMostLength = 0x1p119;  // of a row whose sums fit f32: they are at most sqrt(kMaxChannels) times it

struct LocateCall {
  Target target = 0;
  const SinusoidData* sinusoid = nullptr;
  Tensor rows{};
  Tensor found{};
  Tensor confidence{};
  int64_t limit = 0;
  double wavelength = 0;  // the slowest
};

class Locator {
 public:
  explicit Locator(const LocateCall& call)
      : call_(call), sinusoid_(*call.sinusoid), turns_(sinusoid_.ladder.turns.data()) {}

  void locate(int64_t sequence, int64_t first, int64_t count) {
    rows_ = call_.rows.rows(0, sequence, first);
    count_ = count;
    double best[kRows];
    double runner_up[kRows];
    float similarity[kRows];
    guess(best, runner_up);
    refine(best);
    const bool ends_look_alike = static_cast<double>(call_.limit) > kAmbiguousShare * call_.wavelength;
    if (ends_look_alike || !call_.confidence.empty()) compare(best, similarity);
    if (ends_look_alike) {
      float other[kRows];
      refine(runner_up);
      compare(runner_up, other);
      for (int64_t r = 0; r < count; ++r) {
        if (other[r] > similarity[r]) best[r] = runner_up[r], similarity[r] = other[r];
      }
    }

    float energy[kRows] = {};
    sum_rows(call_.target,
             {.x = rows_, .count = count, .width = call_.rows.width(), .sum = Sum::squares, .sums = energy});
    const Rows found = call_.found.rows(0, 0, sequence).from(first);
    const int64_t of_zeros = sinusoid_.spec.zero_position.value_or(-1);
    for (int64_t r = 0; r < count; ++r) {
      const double length = length_of(r, energy[r]);
      int64_t position = length < kMostLength ? static_cast<int64_t>(best[r]) : -1;
      if (length == 0) position = of_zeros >= 0 && of_zeros < call_.limit ? of_zeros : -1;
      if (found.type == DType::i64) found.row<int64_t>(0)[r] = position;
      if (found.type == DType::i32) found.row<int32_t>(0)[r] = static_cast<int32_t>(position);
      if (call_.confidence.empty()) continue;
      call_.confidence.rows(0, 0, sequence).row<float>(0)[first + r] =
          position < 0 || length == 0 ? 0 : static_cast<float>(similarity[r] / length);
    }
  }

 private:
  Rows row(int64_t r) const { return Rows::one(rows_.row(r), rows_.type); }

  // Euclidean. `energy` is the row's sum of squares in f32.
  double length_of(int64_t r, float energy) const {
    if (is_sound_square(energy)) return std::sqrt(double{energy});
    return std::sqrt(sum_in_f64(call_.target, {.x = row(r), .width = call_.rows.width()}).squares);
  }

  // The pairs below `end` that turn at most `ratio` times as fast as pair end - 1.
  Range band(int64_t end, double ratio) const {
    int64_t begin = end - 1;
    while (begin > 0 && end - begin < kMostPairs && turns_[begin - 1] <= ratio * turns_[end - 1]) --begin;
    return {begin, end};
  }

  void fill(double* positions, int64_t count, Range pairs) {
    const Series series = Series::over(positions, count, sinusoid_.spec.offset);
    // The tile's planes are in the row's order, so that the real part of their product is a similarity.
    float* cos = tile_ + (sinusoid_.sine_first() ? kMostPairs : 0);
    float* sin = tile_ + (sinusoid_.sine_first() ? 0 : kMostPairs);
    fill_phasors(call_.target, {.source = {.positions = &series, .ladder = &sinusoid_.ladder},
                                .tokens = {0, 0, count},
                                .pairs = pairs,
                                .cos = cos,
                                .sin = sin,
                                .stride_floats = 2 * kMostPairs});
  }

  void correlate(const Rows& rows, int64_t count, Range pairs) {
    const bool adjacent = sinusoid_.alternates();
    correlate_rows(call_.target, {.x = rows.from(pairs.begin * (adjacent ? 2 : 1)),
                                  .count = count,
                                  .pairs = pairs.size(),
                                  .channels = adjacent ? Channels::adjacent : Channels::half,
                                  .partner = (sinusoid_.blocks[0].width + 1) / 2,
                                  .phasors = {.cos = tile_, .sin = tile_ + kMostPairs, .stride_floats = 2 * kMostPairs},
                                  .real = real_,
                                  .imaginary = imaginary_});
  }

  void guess(double (&best)[kRows], double (&runner_up)[kRows]) {
    double guesses[kGuesses];
    for (int64_t g = 0; g < kGuesses; ++g)
      guesses[g] = (static_cast<double>(g) + 0.5) * static_cast<double>(call_.limit - 1) / kGuesses;
    const Range slowest = band(sinusoid_.spec.dim / 2, kGuessBandRatio);
    fill(guesses, kGuesses, slowest);
    for (int64_t r = 0; r < count_; ++r) {
      correlate(row(r), kGuesses, slowest);
      for (double* choice : {best, runner_up}) {
        float* highest = std::max_element(real_, real_ + kGuesses);
        choice[r] = guesses[highest - real_];
        *highest = -INFINITY;
      }
    }
  }

  // Each band's correction counts by its share of the information so far, which is the sum of squared frequencies.
  void refine(double* positions) {
    const auto last = static_cast<double>(call_.limit - 1);
    double information = 0;
    for (Range pairs{sinusoid_.spec.dim / 2, 0}; pairs.begin > 0;) {
      pairs = band(pairs.begin, 2);  // an octave
      double frequency = 0;
      for (int64_t k = pairs.begin; k < pairs.end; ++k)
        frequency += 2 * std::numbers::pi * turns_[k] / static_cast<double>(pairs.size());
      const double added = static_cast<double>(pairs.size()) * frequency * frequency;
      information += added;
      const double gain = (sinusoid_.sine_first() ? -added : added) / information / frequency;
      fill(positions, count_, pairs);
      correlate(rows_, count_, pairs);
      for (int64_t r = 0; r < count_; ++r) {
        const double corrected = positions[r] + gain * std::atan2(imaginary_[r], real_[r]);
        positions[r] = corrected > 0 ? std::min(corrected, last) : 0;  // a NaN becomes 0
      }
    }
    for (int64_t r = 0; r < count_; ++r) positions[r] = std::floor(positions[r] + 0.5);
  }

  // Each row's dot product with its position's encoding, over that encoding's length.
  void compare(const double* positions, float* similarity) {
    const int64_t width = call_.rows.width();
    for (int64_t r = 0; r < count_; ++r) {
      auto position = static_cast<int64_t>(positions[r]);
      float dot = 0;
      float energy = 0;
      for (int64_t c = 0; c < width; c += kTileFloats) {
        const Range channels{c, std::min(c + kTileFloats, width)};
        const Rows encoding = Rows::one(tile_, DType::f32);
        fill_sinusoid_rows(call_.target, sinusoid_, Series::over(&position, 1, sinusoid_.spec.offset), {0, 0, 1},
                           channels, encoding);
        sum_rows(call_.target, {.x = row(r).from(c),
                                .count = 1,
                                .width = channels.size(),
                                .sum = Sum::products,
                                .sums = &dot,
                                .y = encoding});
        sum_rows(call_.target,
                 {.x = encoding, .count = 1, .width = channels.size(), .sum = Sum::squares, .sums = &energy});
      }
      similarity[r] = energy == 0 ? 0 : dot / std::sqrt(energy);
    }
  }

  const LocateCall& call_;
  const SinusoidData& sinusoid_;
  const double* turns_;
  Rows rows_;
  int64_t count_ = 0;
  float real_[kRows];
  float imaginary_[kRows];
  alignas(kLineBytes) float tile_[kTileFloats];
};

void locate_share(const LocateCall& call, const Share& share) {
  Locator locator(call);
  for (int64_t b = share.sequences.begin; b < share.sequences.end; ++b) {
    for (int64_t t = share.tokens.begin; t < share.tokens.end; t += kRows)
      locator.locate(b, t, std::min(kRows, share.tokens.end - t));
  }
}

bool read_limit(Status& status, int64_t limit, LocateCall& call) {
  const SinusoidSpec& spec = call.sinusoid->spec;
  if (spec.dim < 2 || spec.base <= 1 || !spec.grid.empty()) {
    return refuse(status, StatusCode::unsupported,
                  "locate needs a sinusoid with a whole pair, a base above 1 and no grid");
  }
  call.wavelength = 1 / call.sinusoid->ladder.turns[spec.dim / 2 - 1];
  const auto most = static_cast<int64_t>(
      std::min(call.wavelength, static_cast<double>(kMaxPosition + 1 - std::max<int64_t>(spec.offset, 0))));
  call.limit = limit == 0 ? most : limit;
  return (call.limit >= 1 && call.limit <= most) ||
         refuse(status, StatusCode::out_of_range,
                "limit is %" PRId64 "; it must be in [1, %" PRId64 "], since the slowest wavelength is %.1f", limit,
                most, call.wavelength);
}

bool read_result(Status& status, const char* name, const View& view, Types types, const LocateCall& call, Tensor& out) {
  return read(status, name, view, {types, 1, 2, "[n] or [batch, n]"}, out) &&
         has_size(status, out, 2, "sequences", call.rows.shape[1]) &&
         has_size(status, out, 3, "values", call.rows.shape[2]) && writable(status, out) &&
         apart(status, out, call.rows);
}

}  // namespace
}  // namespace detail

Status locate(const Sinusoid& sinusoid, const View& rows, const MutableView& found,
              const LocateOptions& options) noexcept {
  using namespace detail;
  Status status;
  LocateCall call;
  call.sinusoid = &sinusoid.data();
  if (read_target(status, call.target) && check_threads(status, options.threads) &&
      read_limit(status, options.limit, call) && read(status, "rows", rows, kTokenRows, call.rows) &&
      has_width(status, call.rows, sinusoid.spec().dim) &&
      read_result(status, "found", found, kIntegers, call, call.found) &&
      (!options.confidence.given() ||
       (read_result(status, "confidence", options.confidence, kFloat, call, call.confidence) &&
        apart(status, call.confidence, call.found)))) {
    constexpr int64_t kCostPerRow = 32768;  // a row takes about as long as writing this many bytes
    split<locate_share>(options.threads,
                        {.sequences = call.rows.shape[1],
                         .tokens = call.rows.shape[2],
                         .heads = 1,
                         .cost = call.found.payload() / size_of(found.type) * kCostPerRow},
                        call);
  }
  return status;
}

}  // namespace posenc
