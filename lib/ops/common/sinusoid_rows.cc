#include "ops/common/sinusoid_rows.h"

#include <algorithm>

namespace posenc::detail {
namespace {

// Fills the part of one block that a range of channels covers. Channels count from the block's start.
class BlockWriter {
 public:
  BlockWriter(Target target, const SinusoidData& sinusoid, const Block& block, const PhasorJob& job)
      : target_(target), sine_first_(sinusoid.sine_first()), block_(block), job_(job) {}

  // A pair's members lie side by side, so the range may cut a pair at each end.
  void alternating(Range channels, float* out) {
    if (channels.begin % 2 != 0) {
      planes(channels.begin / 2, 1, nullptr, out);
      ++channels.begin;
      ++out;
    }
    const int64_t pairs = channels.size() / 2;
    run(sine_first_ ? PhasorLayout::sin_cos : PhasorLayout::cos_sin, channels.begin / 2, pairs, out, out);
    if (channels.size() % 2 != 0) planes(channels.end / 2, 1, out + 2 * pairs, nullptr);
  }

  // All first members, then all second ones. Pairs that have both in the range are computed once.
  void split(Range channels, float* out) {
    const int64_t middle = (block_.width + 1) / 2;
    const Range firsts{channels.begin, std::max(channels.begin, std::min(channels.end, middle))};
    const Range seconds{firsts.end - middle, channels.end - middle};
    const int64_t both = firsts.begin == seconds.begin ? std::min(firsts.size(), seconds.size()) : 0;
    planes(firsts.begin, both, out, out + firsts.size());
    planes(firsts.begin + both, firsts.size() - both, out + both, nullptr);
    planes(seconds.begin + both, seconds.size() - both, nullptr, out + firsts.size() + both);
  }

 private:
  // Either member's place may be null.
  void planes(int64_t pair, int64_t pairs, float* first, float* second) {
    float* cos = sine_first_ ? second : first;
    float* sin = sine_first_ ? first : second;
    run(cos && sin ? PhasorLayout::planes : cos ? PhasorLayout::cosines : PhasorLayout::sines, pair, pairs, cos, sin);
  }

  void run(PhasorLayout layout, int64_t pair, int64_t pairs, float* cos, float* sin) {
    if (pairs <= 0) return;
    job_.layout = layout;
    job_.pairs = {block_.first_pair + pair, block_.first_pair + pair + pairs};
    job_.cos = cos;
    job_.sin = sin;
    fill_phasors(target_, job_);
  }

  Target target_;
  bool sine_first_;
  Block block_;
  PhasorJob job_;
};

}  // namespace

void fill_sinusoid_rows(Target target, const SinusoidData& sinusoid, const Series& positions, Tokens tokens,
                        Range channels, const Rows& out) {
  const PhasorJob job{.source = {.positions = &positions, .ladder = &sinusoid.ladder},
                      .tokens = tokens,
                      .pairs = {},
                      .stride_floats = out.stride_bytes / int64_t{sizeof(float)},
                      .streaming = out.streaming};
  for (const Block& block : sinusoid.blocks) {
    const Range part{std::max(channels.begin, block.channel), std::min(channels.end, block.end())};
    if (part.size() <= 0) continue;
    const Range within{part.begin - block.channel, part.end - block.channel};
    auto* first = out.from(part.begin - channels.begin).row<float>(0);
    BlockWriter writer(target, sinusoid, block, job);
    sinusoid.alternates() ? writer.alternating(within, first) : writer.split(within, first);
  }

  const SinusoidSpec& spec = sinusoid.spec;
  const bool ends_in_zero = spec.pad_odd && spec.dim % 2 != 0 && channels.end == spec.dim;
  const bool has_zero_row = spec.zero_position.has_value();
  for (int64_t t = 0; (ends_in_zero || has_zero_row) && t < tokens.count; ++t) {
    auto* row = out.row<float>(t);
    if (ends_in_zero) row[channels.size() - 1] = 0;
    if (has_zero_row && positions.real(tokens.sequence, tokens.first + t) ==
                            static_cast<double>(*spec.zero_position) + static_cast<double>(spec.offset)) {
      std::fill_n(row, channels.size(), 0.0F);
    }
  }
}

}  // namespace posenc::detail
