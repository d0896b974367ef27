#include <algorithm>
#include <string>

#include "core/refuse.h"
#include "core/rounding.h"
#include "posenc/sinusoid.h"

namespace posenc {
namespace {

enum class Denominator { half_width, width, pairs, pairs_less_one };

struct Share {
  int64_t axis;
  int64_t sixteenths;  // of the row; 0: an equal share, rounded up to whole pairs
};

struct Preset {
  const char* name;
  Layout layout;
  Denominator denominator = Denominator::half_width;
  int64_t dim_multiple = 1;
  bool pad_odd = false;
  int64_t first_index = 0;
  int64_t offset = 0;
  std::optional<int64_t> zero_position = {};
  int axes = 0;
  Share shares[3] = {};
};

constexpr Layout kSines = Layout::sines_then_cosines;
constexpr Layout kCosines = Layout::cosines_then_sines;
constexpr Denominator kLessOne = Denominator::pairs_less_one;

// Grid positions are (row, column) or (time, row, column).
constexpr Preset kPresets[] = {
    {.name = "transformer", .layout = Layout::sin_cos},
    {.name = "marian", .layout = kSines},
    {.name = "whisper", .layout = kSines, .denominator = kLessOne, .dim_multiple = 2},
    {.name = "fairseq", .layout = kSines, .denominator = kLessOne, .pad_odd = true, .zero_position = 1},
    {.name = "m2m100", .layout = kSines, .denominator = kLessOne, .pad_odd = true, .zero_position = 1},
    {.name = "ctranslate2", .layout = kSines, .denominator = kLessOne, .pad_odd = true, .offset = 1},
    {.name = "musicgen", .layout = kCosines, .denominator = kLessOne, .pad_odd = true},
    {.name = "diffusers-timestep", .layout = kSines, .denominator = kLessOne, .pad_odd = true},
    {.name = "ggml-timestep", .layout = kCosines, .denominator = Denominator::pairs, .pad_odd = true},
    {.name = "phasor",
     .layout = Layout::cos_sin,
     .denominator = Denominator::width,
     .dim_multiple = 2,
     .first_index = 1},
    {.name = "mae", .layout = kSines, .dim_multiple = 4, .axes = 2, .shares = {{1, 8}, {0, 8}}},
    {.name = "diffusers-3d", .layout = kSines, .dim_multiple = 16, .axes = 3, .shares = {{0, 4}, {2, 6}, {1, 6}}},
    {.name = "detr", .layout = Layout::sin_cos, .dim_multiple = 4, .axes = 2, .shares = {{0, 8}, {1, 8}}},
    {.name = "grid-2d", .layout = Layout::sin_cos, .axes = 2, .shares = {{0, 0}, {1, 0}}},
    {.name = "grid-3d", .layout = Layout::sin_cos, .axes = 3, .shares = {{0, 0}, {1, 0}, {2, 0}}},
};

int64_t denominator_of(Denominator rule, int64_t dim) {
  switch (rule) {
    case Denominator::width: return dim;
    case Denominator::pairs: return std::max<int64_t>(dim / 2, 1);
    case Denominator::pairs_less_one: return std::max<int64_t>(dim / 2 - 1, 1);  // one pair has frequency 1
    default: return 0;
  }
}

SinusoidSpec spec_of(const Preset& preset, int64_t dim) {
  SinusoidSpec spec{.dim = dim,
                    .layout = preset.layout,
                    .denominator = static_cast<double>(denominator_of(preset.denominator, dim)),
                    .first_index = preset.first_index,
                    .pad_odd = preset.pad_odd,
                    .offset = preset.offset,
                    .zero_position = preset.zero_position};
  for (int i = 0; i < preset.axes; ++i) {
    const Share& share = preset.shares[i];
    const int64_t equal = 2 * detail::ceil_div(dim, int64_t{2} * preset.axes);
    spec.grid.push_back({share.axis, share.sixteenths == 0 ? equal : dim * share.sixteenths / 16});
  }
  return spec;
}

}  // namespace

std::vector<const char*> sinusoid_preset_names() {
  std::vector<const char*> names;
  for (const Preset& preset : kPresets) names.push_back(preset.name);
  return names;
}

Result<SinusoidSpec> sinusoid_preset(std::string_view name, int64_t dim) {
  return detail::or_out_of_memory([&]() -> Result<SinusoidSpec> {
    Status status;
    const Preset* preset =
        std::find_if(std::begin(kPresets), std::end(kPresets), [&](const Preset& p) { return name == p.name; });
    if (preset == std::end(kPresets)) {
      constexpr size_t kMostQuoted = 40;  // bytes of the name, so that a long one does not crowd out the list
      std::string known;
      for (const Preset& each : kPresets) known.append(" ").append(each.name);
      detail::refuse(status, StatusCode::invalid_argument, "there is no preset '%s'; there are:%s",
                     std::string(name.substr(0, kMostQuoted)).c_str(), known.c_str());
    } else if (dim % preset->dim_multiple != 0) {
      detail::refuse(status, StatusCode::invalid_argument,
                     "dim is %" PRId64 "; for %s it must be a multiple of %" PRId64, dim, preset->name,
                     preset->dim_multiple);
    } else if (detail::require(status, dim >= 1 && dim <= kMaxChannels, "dim", dim, "in [1, 65536]")) {
      return spec_of(*preset, dim);
    }
    return status;
  });
}

}  // namespace posenc
