// One decode step of Qwen3, from its config: one plan norms and rotates Q in place and K into an f16 cache, in
// every layer.

#include <posenc/config.h>
#include <posenc/posenc.h>
#include <posenc/reference.h>

#include <algorithm>
#include <cmath>
#include <cstdio>
#include <vector>

namespace pe = posenc;
using pe::view;

int main() {
  constexpr int kHeads = 16;
  constexpr int kKeyHeads = 8;
  constexpr int kDim = 128;
  constexpr int kCapacity = 64;
  constexpr int kLayers = 28;
  const pe::RotarySpec spec =
      pe::parse_rotary_config(R"({"model_type": "qwen3", "head_dim": 128, "rope_theta": 1e6})").value();
  const pe::Rotary rope = pe::Rotary::create(spec).value();

  std::vector<float> qkv(size_t{kHeads + 2 * kKeyHeads} * kDim);  // as one projection leaves them
  float* const q = qkv.data();
  const float* const k = q + size_t{kHeads} * kDim;
  std::vector<std::vector<pe::f16>> caches(kLayers, std::vector<pe::f16>(size_t{kCapacity} * kKeyHeads * kDim));
  std::vector<float> gain(kDim);
  const int32_t slot = 5;

  const auto at = pe::Positions::starting_at(40000);
  const auto qs = view(q, {1, kHeads, kDim});
  const auto ks = view(k, {1, kKeyHeads, kDim});
  const auto cache_of = [&](int layer) { return view(caches[layer].data(), {kCapacity, kKeyHeads, kDim}); };
  const pe::RmsNorm norm{.gain = view(gain.data(), {kDim}), .epsilon = 1e-6F};
  const auto slots = view(&slot, {1});
  const pe::RotatePlan plan = pe::RotatePlan::create(rope, at, {.in = qs, .out = qs, .norm = norm},
                                                     {.in = ks, .out = cache_of(0), .norm = norm, .slots = slots})
                                  .value();

  pe::reference::Deviation worst;
  for (int layer = 0; layer < kLayers; ++layer) {
    for (size_t i = 0; i < qkv.size(); ++i) qkv[i] = std::sin(static_cast<float>(i + layer));
    std::fill(gain.begin(), gain.end(), 1 + 0.01F * static_cast<float>(layer));
    const auto expected = pe::reference::rotate(rope, at, ks, cache_of(layer), {.norm = norm, .slots = slots});

    plan.run({.in = q, .out = q, .gain = gain.data()}, {.in = k, .out = caches[layer].data(), .gain = gain.data()})
        .or_abort();

    const auto deviation = pe::reference::compare(expected, cache_of(layer));
    worst = {.error = std::max(worst.error, deviation.error), .ratio = std::max(worst.ratio, deviation.ratio)};
  }
  std::printf("the caches' worst error is %.1e\n", worst.error);
  return worst.ok() ? 0 : 1;
}
