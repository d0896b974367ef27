#include <algorithm>

#include "ops/vision/coordinates.h"
#include "ops/vision/patches.h"
#include "posenc/positions.h"

namespace posenc {
namespace detail {
namespace {

constexpr int64_t kAxes = 3;  // time, row, column

bool is_visual(const PromptRun& run) { return run.kind == RunKind::image || run.kind == RunKind::video; }

bool is_timed(const PromptSpec& spec, const PromptRun& run) {
  return run.kind == RunKind::video && spec.video_time == VideoTime::seconds;
}

// A rate or a duration: within this range, the f32 products of frame_time() are finite.
bool check_positive(Status& status, const char* name, double value) {
  return require(status, value > 0 && value <= kMaxPosition, name, value, "in (0, 2^31)");
}

bool check_spec(Status& status, const PromptSpec& spec) {
  return check_merge(status, spec.merge) &&
         require_enum(status, "spec.video_time", spec.video_time, VideoTime::stamped) &&
         (spec.video_time == VideoTime::seconds
              ? check_positive(status, "spec.tokens_per_second", spec.tokens_per_second)
              : require(status, spec.tokens_per_second == 0, "spec.tokens_per_second", spec.tokens_per_second,
                        "0 unless video_time is seconds"));
}

// A message begins with the name of the run's field.
bool check_run(Status& status, const PromptSpec& spec, const PromptRun& run) {
  const PatchGrid& grid = run.grid;
  if (!require_enum(status, "kind", run.kind, RunKind::padding) ||
      !(is_timed(spec, run) ? check_positive(status, "seconds_per_frame", run.seconds_per_frame)
                            : require(status, run.seconds_per_frame == 0, "seconds_per_frame", run.seconds_per_frame,
                                      "0 except in a video whose video_time is seconds"))) {
    return false;
  }
  if (!is_visual(run)) {
    const bool has_grid = grid.rows != 0 || grid.columns != 0 || (grid.frames != 0 && grid.frames != 1);
    return check_count(status, "tokens", run.tokens) &&
           (!has_grid || refuse(status, StatusCode::invalid_argument, "grid is given, but the run is text or padding"));
  }
  const bool image = run.kind == RunKind::image;
  return require(status, run.tokens == 0, "tokens", run.tokens, "0 in an image or a video, whose grid counts them") &&
         check_grid(status, "grid", grid, spec.merge) &&
         require(status, grid.frames == 1 || (!image && spec.video_time != VideoTime::stamped), "grid.frames",
                 grid.frames, image ? "1 in an image" : "1 where video_time is stamped: give each frame its own run");
}

// A whole number. Only the last product is truncated: truncating the seconds would stop time above 2 frames a second.
double frame_time(const PromptSpec& spec, const PromptRun& run, int64_t frame) {
  if (!is_timed(spec, run)) return static_cast<double>(frame);
  const float step = static_cast<float>(run.seconds_per_frame) * static_cast<float>(spec.tokens_per_second);
  return std::floor(static_cast<float>(frame) * step);
}

PatchGrid merged(const PromptSpec& spec, const PatchGrid& grid) {
  return {.frames = grid.frames, .rows = grid.rows / spec.merge, .columns = grid.columns / spec.merge};
}

// How far the runs so far have come.
struct Progress {
  int64_t position;  // where the next run starts
  double end;        // the largest id + 1; a video's time may pass `position`
  int64_t tokens = 0;
  int64_t padding = 0;

  void pass(const PromptSpec& spec, const PromptRun& run) {
    if (is_visual(run)) {
      const PatchGrid grid = merged(spec, run.grid);
      end = std::max(end, static_cast<double>(position) + frame_time(spec, run, grid.frames - 1) + 1);
      position += std::max(grid.rows, grid.columns);
      tokens += patch_count(grid);
    } else {
      (run.kind == RunKind::text ? position : padding) += run.tokens;
      tokens += run.tokens;
    }
    end = std::max(end, static_cast<double>(position));
  }
};

bool measure(Status& status, const PromptSpec& spec, const PromptRun* runs, int64_t count, Progress& progress) {
  for (int64_t i = 0; i < count; ++i) {
    if (!check_run(status, spec, runs[i]))
      return refuse(status, status.code(), "runs[%" PRId64 "].%s", i, status.message());
    progress.pass(spec, runs[i]);
    if (progress.end > kMaxPosition + 1)
      return refuse(status, StatusCode::out_of_range, "runs[%" PRId64 "] reaches a position of 2^31 or more", i);
  }
  return true;
}

void write_run(const PromptSpec& spec, const PromptRun& run, const Progress& before, const Coordinates& out) {
  const auto start = static_cast<double>(before.position);
  int64_t token = before.tokens;
  if (!is_visual(run)) {
    for (int64_t axis = 0; axis < kAxes; ++axis) {
      for (int64_t i = 0; i < run.tokens; ++i)
        out.set(axis, token + i, run.kind == RunKind::text ? start + static_cast<double>(i) : 0);
    }
    return;
  }
  const PatchGrid grid = merged(spec, run.grid);
  for (int64_t frame = 0; frame < grid.frames; ++frame) {
    const double time = frame_time(spec, run, frame);
    for (int64_t row = 0; row < grid.rows; ++row) {
      for (int64_t column = 0; column < grid.columns; ++column, ++token) {
        out.set(0, token, start + time);
        out.set(1, token, start + static_cast<double>(row));
        out.set(2, token, start + static_cast<double>(column));
      }
    }
  }
}

}  // namespace
}  // namespace detail

Status prompt_positions(const PromptSpec& spec, const PromptRun* runs, int64_t run_count, const MutableView& out,
                        int64_t* decode_offset, const PromptOptions& options) noexcept {
  using namespace detail;
  constexpr Form kBytes{bit(DType::i8), 1, 1, "[bytes]"};
  Status status;
  Tensor list;
  Tensor offset;
  Coordinates ids;
  const Progress start{.position = options.first, .end = static_cast<double>(options.first)};
  Progress whole = start;
  if (check_spec(status, spec) && check_count(status, "first", options.first) &&
      check_count(status, "run_count", run_count) &&
      read(status, "runs", view(runs, DType::i8, {run_count * int64_t{sizeof *runs}}), kBytes, list) &&
      read(status, "decode_offset", view(decode_offset, DType::i8, {decode_offset ? sizeof *decode_offset : 0}), kBytes,
           offset) &&
      measure(status, spec, runs, run_count, whole) && ids.check(status, out, kIntegers, kAxes, whole.tokens) &&
      apart_from_all(status, ids.tensor(), list, offset)) {
    Progress progress = start;
    for (int64_t i = 0; i < run_count; ++i) {
      write_run(spec, runs[i], progress, ids);
      progress.pass(spec, runs[i]);
    }
    if (decode_offset != nullptr) *decode_offset = static_cast<int64_t>(whole.end) - (whole.tokens - whole.padding);
  }
  return status;
}

}  // namespace posenc
