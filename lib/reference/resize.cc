#include <algorithm>

#include "reference/array.h"

namespace posenc::reference {
namespace {

double filter_at(const ResizeSpec& spec, double distance) {
  const double d = std::abs(distance);
  if (spec.filter == Filter::bilinear) return std::max(1 - d, 0.0);
  const double a = spec.antialias ? -0.5 : -0.75;
  if (d <= 1) return (a + 2) * d * d * d - (a + 3) * d * d + 1;
  return d < 2 ? a * d * d * d - 5 * a * d * d + 8 * a * d - 4 * a : 0;
}

struct Tap {
  int64_t input;
  double weight;
};

// The inputs on one axis that output i depends on.
std::vector<Tap> taps_of(const ResizeSpec& spec, int64_t from, int64_t to, int64_t i) {
  // The scale is above / below. Each distance takes one division, so that a whole one is exact.
  const auto above = static_cast<double>(!spec.align_corners ? from : to > 1 ? from - 1 : 0);
  const auto below = static_cast<double>(spec.align_corners && to > 1 ? to - 1 : to);
  const double half = spec.align_corners && !spec.antialias ? 0 : 0.5;
  const int64_t beyond = spec.antialias ? 0 : 2;  // taps past each edge, which read the edge
  std::vector<double> weights(static_cast<size_t>(from));
  double total = 0;
  for (int64_t j = -beyond; j < from + beyond; ++j) {
    const double apart = (static_cast<double>(j) + half) * below - (static_cast<double>(i) + half) * above;
    const double weight = filter_at(spec, apart / (spec.antialias ? std::max(above, below) : below));
    weights[std::clamp<int64_t>(j, 0, from - 1)] += weight;
    total += weight;
  }
  std::vector<Tap> taps;
  for (int64_t j = 0; j < from; ++j) {
    if (weights[j] != 0) taps.push_back({.input = j, .weight = weights[j] / total});
  }
  return taps;
}

}  // namespace

Expected resize_grid(const ResizeSpec& spec, const PatchGrid& from, const PatchGrid& to, const View& in) {
  const Array x(in);
  const int64_t width = x.shape[3];
  const int64_t block = spec.merge * spec.merge;
  Row out;
  for (int64_t i = 0; i < spec.leading_tokens * width; ++i) out.push_back({.value = x.values[i], .bound = 0});
  for (int64_t token = 0; token < to.frames * to.rows * to.columns; ++token) {
    const int64_t blocks_before = token % (to.rows * to.columns) / block;
    const int64_t row = blocks_before / (to.columns / spec.merge) * spec.merge + token % block / spec.merge;
    const int64_t column = blocks_before % (to.columns / spec.merge) * spec.merge + token % spec.merge;
    const std::vector<Tap> down = taps_of(spec, from.rows, to.rows, row);
    const std::vector<Tap> across = taps_of(spec, from.columns, to.columns, column);
    const auto roundings = static_cast<double>(down.size() + across.size() + 4);
    for (int64_t c = 0; c < width; ++c) {
      Bounded sum;
      for (const Tap& y : down) {
        for (const Tap& z : across) {
          const double term =
              y.weight * z.weight * x.values[(spec.leading_tokens + y.input * from.columns + z.input) * width + c];
          sum.value += term;
          sum.bound += roundings * kUnit * std::abs(term);
        }
      }
      out.push_back(sum);
    }
  }
  return expect(out);
}

}  // namespace posenc::reference
