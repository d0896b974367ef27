#include "cli/phases.h"

#include <cmath>
#include <cstdio>
#include <numbers>

#include "cli/commands.h"
#include "cli/system.h"

namespace posenc::cli {
namespace {

constexpr double kStep = 2 * std::numbers::pi * 0x1p-32;
constexpr int64_t kPairs = 64;
constexpr int64_t kTokens = 65536 / kPairs;

struct Phasor {
  double cos;
  double sin;
};

std::vector<Phasor> circle(double step) {
  std::vector<Phasor> all(65536);
  for (size_t i = 0; i < all.size(); ++i)
    all[i] = {std::cos(static_cast<double>(i) * step), std::sin(static_cast<double>(i) * step)};
  return all;
}

}  // namespace

// A complex embedding of ones reaches the kernel with any phase: here pair j of position p is at 64 p + j steps.
WorstPhase try_every_phase(const char* label) {
  const Sinusoid sinusoid = checked(Sinusoid::create({.dim = 2 * kPairs, .base = 1, .scale = kPairs * kStep}));
  const std::vector<float> ones(kPairs, 1);
  const std::vector<int32_t> ids(kTokens, 0);
  std::vector<float> offsets(kPairs);
  for (size_t j = 0; j < offsets.size(); ++j) offsets[j] = static_cast<float>(static_cast<double>(j) * kStep);
  const std::vector<Phasor> coarse = circle(kStep * 65536);
  const std::vector<Phasor> fine = circle(kStep);
  std::vector<float> got(2 * fine.size());
  WorstPhase worst;
  for (uint32_t high = 0; high < coarse.size(); ++high) {
    check(embed(sinusoid, Positions::starting_at(high * kTokens), view(ones.data(), {1, kPairs}),
                view(ids.data(), {kTokens}), view(got.data(), {kTokens, 2 * kPairs}),
                {.combine = Combine::complex, .learned = {.phases = view(offsets.data(), {kPairs})}}));
    const Phasor a = coarse[high];
    for (size_t low = 0; low < fine.size(); ++low) {
      const Phasor b = fine[low];
      for (const double error : {std::abs(got[2 * low] - (a.cos * b.cos - a.sin * b.sin)),
                                 std::abs(got[2 * low + 1] - (a.sin * b.cos + a.cos * b.sin))}) {
        if (!(error <= worst.error))
          worst = {std::isnan(error) ? INFINITY : error, high << 16 | static_cast<uint32_t>(low)};
      }
    }
    if (const uint32_t done = high + 1; done % 512 == 0 && stderr_is_terminal()) {
      std::fprintf(stderr, "\r%-11s [%-32s] %3u%%%s", label, std::string(done >> 11, '#').c_str(), done * 100 >> 16,
                   done == coarse.size() ? "\n" : "");
    }
  }
  return worst;
}

}  // namespace posenc::cli
