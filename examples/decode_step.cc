// One decode step of Qwen3, from its config: norm and rotate Q in place, and K into an f16 cache.

#include <posenc/config.h>
#include <posenc/posenc.h>
#include <posenc/reference.h>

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
  const pe::RotarySpec spec =
      pe::parse_rotary_config(R"({"model_type": "qwen3", "head_dim": 128, "rope_theta": 1e6})").value();
  const pe::Rotary rope = pe::Rotary::create(spec).value();

  std::vector<float> qkv(size_t{kHeads + 2 * kKeyHeads} * kDim);  // as one projection leaves them
  for (size_t i = 0; i < qkv.size(); ++i) qkv[i] = std::sin(static_cast<float>(i));
  const std::vector<float> gain(kDim, 1.25F);
  std::vector<pe::f16> keys(size_t{kCapacity} * kKeyHeads * kDim);
  const int32_t slot = 5;

  const auto at = pe::Positions::starting_at(40000);
  const auto q = view(qkv.data(), {1, kHeads, kDim});
  const auto k = view(&qkv[size_t{kHeads} * kDim], {1, kKeyHeads, kDim});
  const auto cache = view(keys.data(), {kCapacity, kKeyHeads, kDim});
  const pe::RmsNorm norm{.gain = view(gain.data(), {kDim}), .epsilon = 1e-6F};
  const auto expected = pe::reference::rotate(rope, at, k, cache, {.norm = norm, .slots = view(&slot, {1})});
  pe::rotate_qk(rope, at, {.in = q, .out = q, .norm = norm},
                {.in = k, .out = cache, .norm = norm, .slots = view(&slot, {1})})
      .or_abort();

  const auto deviation = pe::reference::compare(expected, cache);
  std::printf("the cache's worst error is %.1e\n", deviation.error);
  return deviation.ok() ? 0 : 1;
}
