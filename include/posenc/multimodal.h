#pragma once

// The positions of images and video: in a prompt, and inside a vision tower. Both go to Positions::axes.

#include <cstdint>

#include "posenc/status.h"
#include "posenc/view.h"

namespace posenc {

// An image or a video, counted in patches before any merging: a row of transformers' grid_thw.
struct PatchGrid {
  int64_t frames = 1;
  int64_t rows = 0;
  int64_t columns = 0;
};

// Where frame t of a video stands on the time axis, counted from the start of its run.
enum class VideoTime : int32_t {
  frames,   // t (Qwen2-VL)
  seconds,  // floor(t * (seconds_per_frame * tokens_per_second)), in f32 as the model has it (Qwen2.5-VL)
  stamped,  // each frame is a run of its own, after text that gives its time (Qwen3-VL, GLM-4V)
};

struct PromptSpec {
  int64_t merge = 1;  // a token stands for merge x merge patches
  VideoTime video_time = VideoTime::frames;
  double tokens_per_second = 0;  // VideoTime::seconds
};

enum class RunKind : int32_t { text, image, video, padding };

// Consecutive tokens of one kind. A field that the kind does not use is refused.
struct PromptRun {
  RunKind kind = RunKind::text;
  int64_t tokens = 0;            // text, padding
  PatchGrid grid = {};           // image, video
  double seconds_per_frame = 0;  // a video under VideoTime::seconds: the temporal patch size / frames a second
};

struct PromptOptions {
  int64_t first = 0;  // the position of the first token, for a prompt that continues another
};

// Writes the M-RoPE ids of one sequence: (time, row, column), and zeros for padding.
// out: [3, tokens] or [3, 1, tokens], int32 or int64. `decode_offset` may be null. A later token, with i tokens before
// it from this prompt's start and padding not counted, stands at i + *decode_offset on every axis.
POSENC_API Status prompt_positions(const PromptSpec& spec, const PromptRun* runs, int64_t run_count,
                                   const MutableView& out, int64_t* decode_offset,
                                   const PromptOptions& options = {}) noexcept;

// A patch's coordinates, in the order of the rotary encoding's axes. Without a frame axis, each frame repeats the
// first.
enum class PatchAxes : int32_t { row_column, column_row, frame_row_column };

struct PatchSpec {
  PatchAxes axes = PatchAxes::row_column;
  int64_t merge = 1;  // patches come in blocks of merge x merge, each in raster order, as the blocks are; 1: raster
  int64_t first = 0;  // the coordinate of patch 0 on each axis (Llama 4: 1)
  double extent = 0;  // not 0: patch i of n is at extent * ((2i + 1) / n - 1) instead (DINOv3: 2 pi)
  int64_t leading_tokens = 0;   // class and register tokens before the patches; they stand at 0, and so do not turn
  int64_t trailing_tokens = 0;  // the same after the patches (Llama 4: 1)
};

// Writes the position of each token that a vision tower has for one image or video.
// out: [axes, tokens] or [axes, 1, tokens]; float or double, or without an `extent` also int32 or int64.
POSENC_API Status patch_positions(const PatchSpec& spec, const PatchGrid& grid, const MutableView& out) noexcept;

}  // namespace posenc
