// 100,000 tokens through a q8_0 window with attention sinks. A key's position is its place in the window, so each
// eviction moves the rest. One cache holds unrotated keys, and only changes their positions. The other holds rotated
// keys, and shifts them.

#include <posenc/posenc.h>
#include <posenc/reference.h>

#include <cstdio>
#include <numeric>
#include <random>
#include <vector>

namespace pe = posenc;
using pe::view;

namespace {

constexpr int kSinks = 4;  // the first tokens, which stay
constexpr int kWindow = 256;
constexpr int kDim = 64;

struct Cache {
  explicit Cache(pe::DType element)
      : type(element), bytes(static_cast<size_t>(pe::size_of(type, int64_t{kWindow} * kDim))) {}

  pe::MutableView rows(int64_t first = 0) {
    return view(bytes.data() + pe::size_of(type, first * kDim), type, {kWindow - first, 1, kDim});
  }

  pe::DType type;
  std::vector<char> bytes;
};

}  // namespace

int main() {
  constexpr int kTokens = 100000;
  const pe::Rotary rope = pe::Rotary::create({.head_dim = kDim}).value();
  Cache unrotated(pe::DType::q8_0);
  Cache shifted(pe::DType::q8_0);
  Cache values(pe::DType::q8_0);
  Cache true_keys(pe::DType::f32);
  std::vector<int32_t> positions(kWindow);
  std::iota(positions.begin(), positions.end(), 0);
  const auto at = pe::Positions::of(view(positions.data(), {kWindow}));

  std::mt19937 random(1);
  std::normal_distribution<float> gaussian;
  float fresh[kDim];
  float result[kDim];
  const auto x = view(fresh, {1, 1, kDim});
  const auto out = view(result, {1, 1, kDim});
  const auto draw = [&] {
    for (float& value : fresh) value = gaussian(random);
  };

  std::printf("The worst error of an output, against keys in f32\n%8s %16s %16s\n", "token", "unrotated keys",
              "shifted keys");
  bool as_claimed = true;
  for (int token = 0; token < kTokens; ++token) {
    const int32_t slot = token < kWindow ? token : kSinks + (token - kSinks) % (kWindow - kSinks);
    const auto slots = view(&slot, {1});
    if (token >= kWindow) {
      for (int s = kSinks; s < kWindow; ++s) positions[s] = s == slot ? kWindow - 1 : positions[s] - 1;
      pe::shift(rope, pe::Positions::constant(-1), shifted.rows(kSinks), shifted.rows(kSinks)).or_abort();
    }
    const auto now = pe::Positions::constant(positions[slot]);
    draw();
    pe::store(x, true_keys.rows(), {.slots = slots}).or_abort();
    pe::store(x, unrotated.rows(), {.slots = slots}).or_abort();
    pe::rotate(rope, now, x, shifted.rows(), {.slots = slots}).or_abort();
    draw();
    pe::store(x, values.rows(), {.slots = slots}).or_abort();
    if (token + 1 != kWindow && (token + 1) % 20000 != 0) continue;

    draw();
    const auto truth = pe::reference::attend(rope, now, at, x, true_keys.rows(), values.rows());
    pe::attend(rope, now, at, x, unrotated.rows(), values.rows(), out).or_abort();
    const double on_read = pe::reference::compare(truth, out).error;
    pe::rotate(rope, now, x, x).or_abort();
    pe::attend(std::nullopt, now, at, x, shifted.rows(), values.rows(), out).or_abort();
    const double on_write = pe::reference::compare(truth, out).error;
    std::printf("%8d %16.1e %16.1e\n", token + 1, on_read, on_write);
    as_claimed &= on_read < 0.005 && (token < kWindow ? on_write < 0.005 : on_write > 10 * on_read);
  }
  return as_claimed ? 0 : 1;
}
