// How the error of a cache of rotated keys grows as shift moves it again and again. Each shift rounds once.

#include <posenc/posenc.h>
#include <posenc/reference.h>

#include <cmath>
#include <cstdio>
#include <random>
#include <vector>

namespace pe = posenc;
using pe::view;

int main() {
  constexpr int kKeys = 256;
  constexpr int kDim = 128;
  constexpr int kFirst = 100000;
  const pe::Rotary rope = pe::Rotary::create({.head_dim = kDim, .base = 500000}).value();
  std::vector<float> keys(size_t{kKeys} * kDim);
  std::mt19937 random(1);
  std::normal_distribution<float> gaussian;
  for (float& value : keys) value = gaussian(random);
  const auto unrotated = view(keys.data(), {kKeys, 1, kDim});

  std::printf("RMS error of unit Gaussian keys after this many shifts\n%-14s%9d%9d%9d%9d%9d\n", "", 0, 1, 10, 100,
              1000);
  bool bounded = true;
  for (const pe::DType type : {pe::DType::f16, pe::DType::bf16}) {
    for (const int distance : {-1, -64}) {
      std::vector<uint16_t> bits(keys.size());
      const auto cache = view(bits.data(), type, {kKeys, 1, kDim});
      pe::rotate(rope, pe::Positions::starting_at(kFirst), unrotated, cache).or_abort();
      std::printf("%-4s by %3d   ", type == pe::DType::f16 ? "f16" : "bf16", distance);
      int done = 0;
      for (const int shifts : {0, 1, 10, 100, 1000}) {
        for (; done < shifts; ++done) pe::shift(rope, pe::Positions::constant(distance), cache, cache).or_abort();
        const std::vector<double> truth =
            pe::reference::rotate(rope, pe::Positions::starting_at(kFirst + done * distance), unrotated, cache).values;
        const std::vector<double> got = pe::reference::read(cache);
        double squares = 0;
        for (size_t i = 0; i < got.size(); ++i) squares += std::pow(got[i] - truth[i], 2);
        const double error = std::sqrt(squares / static_cast<double>(got.size()));
        bounded &= error < (shifts + 1) * (type == pe::DType::f16 ? 0x1p-11 : 0x1p-8);
        std::printf("%9.1e", error);
      }
      std::printf("\n");
    }
  }
  return bounded ? 0 : 1;
}
