// A sliding window with attention sinks, over 100,000 tokens. A key's position is its place in the window, so each
// eviction moves the rest. One cache holds rotated keys and shifts them. The other holds them unrotated for scores().

#include <posenc/posenc.h>
#include <posenc/reference.h>

#include <cstdio>
#include <numeric>
#include <random>
#include <vector>

namespace pe = posenc;
using pe::view;

int main() {
  constexpr int kTokens = 100000;
  constexpr int kSinks = 4;
  constexpr int kWindow = 256;
  constexpr int kDim = 64;
  constexpr int kRing = kWindow - kSinks;
  const pe::Rotary rope = pe::Rotary::create({.head_dim = kDim, .scaling = {pe::Schedule::yarn, 4, 4096}}).value();
  std::vector<pe::f16> unrotated(size_t{kWindow} * kDim);
  std::vector<pe::f16> shifted(unrotated.size());
  const auto plain_keys = view(unrotated.data(), {kWindow, 1, kDim});
  const auto rotated_keys = view(shifted.data(), {kWindow, 1, kDim});
  const auto ring = view(&shifted[size_t{kSinks} * kDim], {kRing, 1, kDim});
  std::vector<int32_t> positions(kWindow);
  std::iota(positions.begin(), positions.end(), 0);
  const auto at = pe::Positions::of(view(positions.data(), {kWindow}));

  std::mt19937 random(1);
  std::normal_distribution<float> gaussian;
  std::vector<float> fresh(kDim);
  std::vector<float> scores(kWindow);
  const auto out = view(scores.data(), {1, 1, kWindow});
  const auto x = view(fresh.data(), {1, 1, kDim});
  // Keys that are already rotated need a plain dot product, which is position 0 with no magnitude.
  const pe::Rotary plain = pe::Rotary::create({.head_dim = kDim}).value();

  std::printf("The worst error of a score\n%8s %16s %18s\n", "token", "unrotated keys", "shifted f16 cache");
  bool as_claimed = true;
  for (int token = 0; token < kTokens; ++token) {
    const int32_t slot = token < kWindow ? token : kSinks + (token - kSinks) % kRing;
    if (token >= kWindow) {
      for (int s = kSinks; s < kWindow; ++s) positions[s] = s == slot ? kWindow - 1 : positions[s] - 1;
      pe::shift(rope, pe::Positions::constant(-1), ring, ring).or_abort();
    }
    for (float& value : fresh) value = gaussian(random);
    const auto key = view(&unrotated[static_cast<size_t>(slot) * kDim], {1, 1, kDim});
    pe::store(x, key).or_abort();
    pe::rotate(rope, pe::Positions::constant(positions[slot]), key, rotated_keys, {.slots = view(&slot, {1})})
        .or_abort();
    if (token + 1 != kWindow && (token + 1) % 20000 != 0) continue;

    for (float& value : fresh) value = gaussian(random);
    pe::rotate(rope, pe::Positions::constant(positions[slot]), x, x).or_abort();
    const auto truth = pe::reference::scores(rope, at, x, plain_keys, {.scale = 0.125F});
    pe::scores(rope, at, x, plain_keys, out, {.scale = 0.125F}).or_abort();
    const auto exact = pe::reference::compare(truth, out);
    pe::scores(plain, pe::Positions::constant(0), x, rotated_keys, out, {.scale = 0.125F}).or_abort();
    const auto drifted = pe::reference::compare(truth, out);
    std::printf("%8d %16.1e %18.1e\n", token + 1, exact.error, drifted.error);
    const bool evicted = token >= kWindow;
    as_claimed &= exact.ok() && (evicted ? !drifted.ok() : drifted.error < 0.01);  // before that, only f16's rounding
  }
  return as_claimed ? 0 : 1;
}
