#pragma once

#include <optional>

#include "posenc/rotate.h"

namespace posenc {

// The fields mean what they do in RotateOptions.
struct StoreOptions {
  float scale = 1;
  std::optional<RmsNorm> norm = {};
  View slots = {};
  Threads threads = {};
};

// rotate() without the rotation: norms, scales, converts and scatters keys or values. In one type, with no norm and a
// scale of 1, every bit is kept.
POSENC_API Status store(const View& in, const MutableView& out, const StoreOptions& options = {}) noexcept;

}  // namespace posenc
