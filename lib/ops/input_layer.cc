// Walks encode() and embed(). A few rows at a time pass through the stages that the call asks for: compose, norm,
// dropout, polar. Each stage but the last writes an f32 tile, so memory is read once and written once.

#include "ops/input_layer.h"

#include <cmath>

#include "ops/sinusoid_rows.h"
#include "ops/tiles.h"

namespace posenc::detail {
namespace {

// SplitMix64's finalizer.
uint64_t scramble(uint64_t z) {
  z = (z ^ (z >> 30)) * 0xBF58476D1CE4E5B9U;
  z = (z ^ (z >> 27)) * 0x94D049BB133111EBU;
  return z ^ (z >> 31);
}

uint64_t next_key(uint64_t key, int64_t counter, int64_t offset) {
  return scramble(key + (static_cast<uint64_t>(counter) + static_cast<uint64_t>(offset) + 1) * 0x9E3779B97F4A7C15U);
}

// Longer runs cost fewer calls. The two tiles take most of the stack that a call may use.
constexpr int64_t kFloats = 2560;
constexpr int64_t kBeyondOwnCaches = int64_t{4} << 20;  // bytes

void prefetch(const Rows& rows, int64_t count, Range channels) {
  for (int64_t r = 0; rows.data != nullptr && r < count; ++r) {
    const char* row = rows.from(channels.begin).row(r);
    asm volatile("");  // GCC deletes a function that only prefetches
    for (int64_t at = 0; at < channels.size() * size_of(rows.type); at += 64) __builtin_prefetch(row + at);
  }
}

class Worker {
 public:
  explicit Worker(const InputLayer& call)
      : call_(call),
        target_(call.target),
        width_(call.width()),
        window_(std::min(width_, call.is_complex() ? kFloats / 2 : kFloats)),
        shared_(call.positions.shared_by_batch() && !call.padding && !call.learned.per_token()),
        rows_per_lookahead_(1 + (kLookahead - 1) / (call.x.width() * size_of(call.x.type))) {}

  void run(const Share& share) {
    const int64_t step = rows_per_tile(window_, floats_at_once());
    const int64_t together = shared_ && call_.sinusoid ? share.sequences.size() : 1;
    const int64_t span = call_.norm ? width_ : window_;  // a norm needs the whole row
    for (int64_t first = share.sequences.begin; first < share.sequences.end; first += together) {
      if (call_.padding) count_others_before(first, share.tokens.begin);
      for (int64_t t = share.tokens.begin; t < share.tokens.end; t += step) {
        const int64_t count = std::min(step, share.tokens.end - t);
        if (call_.padding) count_positions({first, t, count});
        for (int64_t c = 0; c < width_; c += span) {
          for (int64_t b = first; b < first + together; ++b) {
            select({b, t, count});
            look_ahead(b + 1 < first + together ? Tokens{b + 1, t, count}
                                                : Tokens{first, t + step, std::min(step, share.tokens.end - t - step)});
            if (call_.norm) measure();
            for (int64_t w = c; w < std::min(c + span, width_); w += window_) write(window_at(w));
          }
        }
      }
    }
  }

 private:
  // Rows from far away want long runs, so with one stage the encoding takes both tiles. A norm's rows must share the
  // first cache with their successors.
  int64_t floats_at_once() const {
    if (call_.is_complex()) return kFloats / 2;
    if (call_.norm) return kTileFloats;
    const bool one_stage = call_.dropout.p == 0 && call_.type_table.empty();
    return one_stage && call_.x.bytes >= kBeyondOwnCaches ? 2 * kFloats : kFloats;
  }

  Range window_at(int64_t channel) const { return {channel, std::min(channel + window_, width_)}; }
  Rows work(Range channels) { return Rows::of(tile_ + kFloats, whole_lines(channels.size())); }

  void count_others_before(int64_t sequence, int64_t token) {
    next_position_ = call_.padding->first_other;
    for (int64_t t = 0; t < token; ++t) next_position_ += call_.ids.integer(sequence, t) != call_.padding->id ? 1 : 0;
  }

  void count_positions(Tokens tokens) {
    for (int64_t i = 0; i < tokens.count; ++i) {
      const bool is_padding = call_.ids.integer(tokens.sequence, tokens.first + i) == call_.padding->id;
      positions_[i] = is_padding ? call_.padding->position : next_position_++;
    }
  }

  // Finds the rows that these tokens read.
  void select(Tokens tokens) {
    tokens_ = tokens;
    const auto [b, t, count] = tokens;
    if (!call_.table.empty() && !call_.padding) call_.positions.copy(b, t, count, positions_);
    if (call_.ids.values.empty()) {
      x_ = call_.x.rows(0, b, t);
      return;
    }
    call_.ids.copy(b, t, count, ids_);
    x_ = call_.x.rows_at(ids_);
    if (call_.learned.per_token()) {
      for (const Tensor* angles : {&call_.learned.frequencies, &call_.learned.phases})
        prefetch(angles->rows_at(ids_), count, {0, angles->width()});
    }
    if (!call_.type_table.empty()) call_.type_ids.copy(b, t, count, type_ids_);
    if (call_.row_scales.empty()) return;
    const auto* scales = reinterpret_cast<const float*>(call_.row_scales.data);
    for (int64_t i = 0; i < count; ++i) scales_[i] = call_.scale * scales[call_.row_scales.width() == 1 ? 0 : ids_[i]];
  }

  // Rows come in short runs from all over memory, which the hardware's prefetcher cannot foresee.
  void look_ahead(Tokens next) {
    const int64_t wanted = call_.norm ? tokens_.count : std::min(rows_per_lookahead_, tokens_.count);
    rows_ahead_ = call_.x.bytes < kBeyondOwnCaches || call_.norm ? 0 : wanted;
    next_x_ = next_out_ = {};
    if (call_.x.bytes < kBeyondOwnCaches || next.count < wanted) return;
    if (!call_.ids.values.empty()) call_.ids.copy(next.sequence, next.first, wanted, next_ids_);
    next_x_ = call_.ids.values.empty() ? call_.x.rows(0, next.sequence, next.first) : call_.x.rows_at(next_ids_);
    if (!call_.out.streaming) next_out_ = call_.out.rows(0, next.sequence, next.first);
  }

  // A norm's passes leave memory idle, so a quarter of the next rows is fetched before each.
  void fetch_quarter(int64_t quarter) const {
    const Range channels{call_.x.width() * quarter / 4, call_.x.width() * (quarter + 1) / 4};
    for (const Rows& rows : {next_x_, next_out_}) prefetch(rows, tokens_.count, channels);
  }

  // Some channels of the encoding; for complex output, cosines in the tile's first half and sines in its second.
  Rows encoding(Range channels) {
    if (!call_.table.empty()) return call_.table.rows_at(positions_).from(channels.begin);
    const int64_t stride = whole_lines(channels.size());
    const Tokens key{shared_ ? 0 : tokens_.sequence, tokens_.first, tokens_.count};
    if (key.sequence == filled_.sequence && key.first == filled_.first && channels.begin == filled_channel_)
      return Rows::of(tile_, stride);
    filled_ = key;
    filled_channel_ = channels.begin;
    const Series counted = Series::over(positions_, key.count);
    const Series& positions = call_.padding ? counted : call_.positions;
    const Tokens at = call_.padding ? Tokens{0, 0, key.count} : key;
    if (call_.is_complex()) {
      const LearnedRows learned = call_.learned.rows(ids_);
      const PhaseSource source{&positions, call_.sinusoid ? &call_.sinusoid->ladder : nullptr,
                               call_.learned.given() ? &learned : nullptr};
      fill_phasors(target_, {&source, at.sequence, at.first, at.count, channels.begin, channels.size(),
                             PhasorLayout::planes, tile_, tile_ + kFloats / 2, stride});
    } else {
      fill_sinusoid_rows(target_, *call_.sinusoid, positions, at, channels, Rows::of(tile_, stride));
    }
    return Rows::of(tile_, stride);
  }

  // combine(scale * x + type, encoding), short of the phases of complex output.
  void compose(Range channels, const Rows& out) {
    const int64_t x_width = call_.x.width();
    const Range of_x{channels.begin, std::min(channels.end, x_width)};
    if (of_x.size() > 0) {
      const bool mixes =
          call_.encoding_width > 0 && (call_.combine == Combine::add || call_.combine == Combine::multiply);
      MixJob job{x_.from(of_x.begin),
                 out,
                 tokens_.count,
                 of_x.size(),
                 Mix::copy,
                 {},
                 call_.scale,
                 call_.row_scales.empty() ? nullptr : scales_,
                 rows_ahead_,
                 next_x_.from(of_x.begin),
                 next_out_.from(of_x.begin)};
      if (!call_.type_table.empty()) {
        job.mix = Mix::add;
        job.y = call_.type_table.rows_at(type_ids_).from(of_x.begin);
        if (mixes) {
          job.out = work(channels);
          mix_rows(target_, job);
          job = {job.out, out, job.count, job.width};
        }
      }
      if (mixes) {
        job.mix = call_.combine == Combine::add ? Mix::add : Mix::multiply;
        job.y = encoding(of_x);
      }
      mix_rows(target_, job);
    }
    if (channels.end > x_width) {
      const int64_t first = std::max(channels.begin, x_width);
      convert_rows(target_, encoding({first - x_width, channels.end - x_width}), out.from(first - channels.begin),
                   tokens_.count, channels.end - first);
    }
  }

  // Each row's mean and 1 / sqrt(variance + epsilon). A row that fits the tile is left there.
  void measure() {
    const auto average = [&](Sum sum, float* out) {
      std::fill_n(out, tokens_.count, 0.0F);
      for (int64_t c = 0; c < width_; c += window_) {
        const Range channels = window_at(c);
        if (sum == Sum::values || width_ > window_) compose(channels, work(channels));
        if (sum == Sum::values && c == 0) fetch_quarter(1);
        sum_rows(target_, {work(channels), tokens_.count, channels.size(), sum, out, means_});
      }
      for (int64_t r = 0; r < tokens_.count; ++r) out[r] /= static_cast<float>(width_);
    };
    fetch_quarter(0);
    average(Sum::values, means_);
    fetch_quarter(2);
    average(Sum::deviations, factors_);
    fetch_quarter(3);
    for (int64_t r = 0; r < tokens_.count; ++r) factors_[r] = 1 / std::sqrt(factors_[r] + call_.norm->epsilon);
  }

  void drop(Range channels, const Rows& from, const Rows& to) {
    const Dropout& dropout = call_.dropout;
    uint64_t keys[kMaxTileRows];
    const uint64_t of_sequence = next_key(scramble(dropout.seed), tokens_.sequence, dropout.sequence_offset);
    for (int64_t r = 0; r < tokens_.count; ++r)
      keys[r] = next_key(of_sequence, tokens_.first + r, dropout.token_offset);
    drop_rows(target_, {from, to, tokens_.count, channels.size(), keys,
                        static_cast<uint32_t>(channels.begin) + static_cast<uint32_t>(dropout.channel_offset),
                        static_cast<int32_t>(dropout.p * 0x1p30F),
                        dropout.p == 1 ? 0 : static_cast<float>(1 / (1 - double{dropout.p}))});
  }

  void write_complex(Range channels, const Rows& amplitudes) {
    const int64_t size = channels.size();
    const bool planes = call_.combine == Combine::complex_planes;
    const Rows out =
        call_.out.rows(0, tokens_.sequence, tokens_.first).from(planes ? channels.begin : 2 * channels.begin);
    const auto* cos = encoding(channels).row<const float>(0);
    polar_rows(target_, {amplitudes, out, tokens_.count, size, planes, call_.out.stride[0] / size_of(out.type), cos,
                         cos + kFloats / 2, whole_lines(size)});
  }

  void write(Range channels) {
    const int64_t size = channels.size();
    const bool drops = call_.dropout.p != 0;
    const Rows out = call_.out.rows(0, tokens_.sequence, tokens_.first).from(channels.begin);
    const Rows last = call_.is_complex() ? work(channels) : out;
    const Rows before_dropout = drops ? work(channels) : last;
    if (call_.norm) {
      if (width_ > window_) compose(channels, work(channels));
      normalize_rows(target_, {work(channels), before_dropout, tokens_.count, size, factors_,
                               call_.gain.rows(0, 0, 0).from(channels.begin), 0, means_,
                               call_.bias.rows(0, 0, 0).from(channels.begin)});
    } else {
      compose(channels, before_dropout);
    }
    if (drops) drop(channels, before_dropout, last);
    if (call_.is_complex()) write_complex(channels, last);
  }

  const InputLayer& call_;
  Target target_;
  int64_t width_;
  int64_t window_;
  bool shared_;  // every sequence has the same encoding
  int64_t rows_per_lookahead_;

  Tokens tokens_{};
  Rows x_;
  Rows next_x_;
  Rows next_out_;
  int64_t rows_ahead_ = 0;
  int64_t next_ids_[kMaxTileRows];
  int64_t ids_[kMaxTileRows] = {};
  int64_t type_ids_[kMaxTileRows];
  int64_t positions_[kMaxTileRows];
  int64_t next_position_ = 0;
  float scales_[kMaxTileRows];
  float means_[kMaxTileRows];
  float factors_[kMaxTileRows];

  Tokens filled_{0, -1, 0};  // what the tile holds
  int64_t filled_channel_ = 0;
  alignas(64) float tile_[2 * kFloats];  // the encoding, then the rows between two stages
};

void write_share(const InputLayer& call, const Share& share) {
  Worker(call).run(share);
  if (call.out.streaming) fence_streaming_stores();
}

}  // namespace

void run(InputLayer& layer, const Threads& threads) {
  if (layer.out.data != layer.x.data) stream_if_large(layer.out, std::gcd(layer.x.width(), layer.width()));
  split<write_share>(threads, {layer.out.shape[1], layer.out.shape[2], 1, layer.out.payload()}, layer);
}

}  // namespace posenc::detail
