#pragma once

#include <cstdint>

#include "posenc/multimodal.h"
#include "posenc/threads.h"

namespace posenc {

enum class Filter : int32_t { bilinear, bicubic };

// The first three fields mean what they do in PyTorch's interpolate. docs/vision.md has the formulas.
struct ResizeSpec {
  Filter filter = Filter::bilinear;
  bool align_corners = false;
  bool antialias = false;
  int64_t merge = 1;           // the order of the output's patches, as in PatchSpec; the input is in raster order
  int64_t leading_tokens = 0;  // rows before the patches, such as a class token's; they pass through
};

struct ResizeOptions {
  Threads threads = {};
};

// Resamples a learned grid of position embeddings. `from` has one frame, and each frame of `to` repeats the first.
// in: [leading_tokens + the patches of from, channels]. out: [leading_tokens + the patches of to, channels].
POSENC_API Status resize_grid(const ResizeSpec& spec, const PatchGrid& from, const PatchGrid& to, const View& in,
                              const MutableView& out, const ResizeOptions& options = {}) noexcept;

}  // namespace posenc
