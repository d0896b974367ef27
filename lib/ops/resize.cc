#include "posenc/resize.h"

#include <algorithm>
#include <span>
#include <utility>

#include "core/overlap.h"
#include "core/split.h"
#include "kernels/blend.h"
#include "kernels/combine.h"
#include "ops/common/memory.h"
#include "ops/common/tiles.h"
#include "ops/vision/patches.h"
#include "ops/vision/taps.h"

namespace posenc {
namespace detail {
namespace {

constexpr int64_t kMostTaps = 128;     // on one axis; each takes two cache lines or more of the stack
constexpr int64_t kBandColumns = 64;   // the next band repeats the work of up to three input columns
constexpr int64_t kBandTaps = 256;     // two columns at the most taps
constexpr int64_t kRowsAtOnce = 2;     // a sixth faster than one; four are too many for the first cache
constexpr int64_t kRingFloats = 5120;  // 20 KiB, which the stack has room for: a cubic's four columns of 1,280

struct Resize {
  Target target;
  Tensor in;
  Tensor out;
  int64_t in_columns;
  PatchOrder order;  // of the output
  AxisFilter vertical;
  AxisFilter horizontal;

  // The patches of one row of the input.
  Rows input_row(int64_t row) const { return in.rows(0, 0, order.leading_tokens + row * in_columns); }
};

// Consecutive output columns. Their taps are worked out once, and serve every row.
struct Band {
  Band(const Resize& call, int64_t first)
      : taps(call.horizontal.span()),
        count(std::min({kBandColumns, kBandTaps / taps, call.order.grid.columns - first})) {
    for (int64_t c = 0; c < count; ++c) call.horizontal.fill_taps(first + c, inputs + c * taps, weights + c * taps);
    for (int64_t c = 0; c <= count; ++c)
      out_bytes[c] = call.order.of_column(first + std::min(c, count - 1)) * call.out.stride_bytes[2];
  }

  int64_t taps;  // of each column
  int64_t count;
  int32_t inputs[kBandTaps];
  float weights[kBandTaps];
  int64_t out_bytes[kBandColumns + 1];  // from the row's first token; the last is there twice, so each has a next
};

// With two taps on each axis, an output is one sum over four inputs. A few rows take turns, and so find much of their
// input in the first cache.
void write_directly(const Resize& call, const Band& band, int64_t frame, Range rows) {
  struct OutputRow {
    const char* above;
    const char* below;
    float weights[2];
    char* out;
  };
  const char* corners[4];
  float weights[4];
  BlendJob job{.rows = corners,
               .type = call.in.type,
               .weights = weights,
               .count = 4,
               .out = call.out.rows(0, 0, 0),
               .width = call.in.width()};
  const BlendLoop blend = choose_blend_loop(call.target, job);

  for (int64_t first = rows.begin; first < rows.end; first += kRowsAtOnce) {
    const int64_t count = std::min(kRowsAtOnce, rows.end - first);
    OutputRow outputs[kRowsAtOnce];
    for (int64_t r = 0; r < count; ++r) {
      int32_t inputs[2];
      call.vertical.fill_taps(first + r, inputs, outputs[r].weights);
      outputs[r].above = call.input_row(inputs[0]).data;
      outputs[r].below = call.input_row(inputs[1]).data;
      outputs[r].out = call.out.rows(0, 0, call.order.of_row(frame, first + r)).data;
    }
    for (int64_t c = 0; c < band.count; ++c) {
      for (const OutputRow& row : std::span(outputs, static_cast<size_t>(count))) {
        for (int64_t x = 0; x < 2; ++x) {
          const int64_t column_bytes = band.inputs[2 * c + x] * call.in.stride_bytes[2];
          corners[x] = row.above + column_bytes;
          corners[x + 2] = row.below + column_bytes;
          weights[x] = row.weights[0] * band.weights[2 * c + x];
          weights[x + 2] = row.weights[1] * band.weights[2 * c + x];
        }
        job.out.data = row.out + band.out_bytes[c];
        job.later_out = row.out + band.out_bytes[c + 1];
        blend(job);
      }
    }
  }
}

// With more taps, it is less work to filter an input column down its rows once, into a ring on the stack, and then
// across for each output that reads it. This writes as many channels as the ring has room for.
void write_by_axis(const Resize& call, const Band& band, int64_t frame, Range rows, Range channels) {
  alignas(kLineBytes) float floats[kRingFloats];
  const Rows ring = Rows::of(floats, whole_lines(channels.size()));
  const auto slots = static_cast<int32_t>(band.taps);
  int32_t held[kMostTaps];  // the input column in each slot
  int32_t input_rows[kMostTaps];
  float row_weights[kMostTaps];
  const char* patches[kMostTaps];
  const char* columns[kMostTaps];
  BlendJob down{.rows = patches,
                .type = call.in.type,
                .weights = row_weights,
                .count = call.vertical.span(),
                .out = ring,
                .width = channels.size()};
  BlendJob across{.rows = columns,
                  .type = DType::f32,
                  .weights = band.weights,
                  .count = band.taps,
                  .out = call.out.rows(0, 0, 0),
                  .width = channels.size()};
  const BlendLoop blend_down = choose_blend_loop(call.target, down);
  const BlendLoop blend_across = choose_blend_loop(call.target, across);
  const Rows in = call.input_row(0).from(channels.begin);

  for (int64_t row = rows.begin; row < rows.end; ++row) {
    call.vertical.fill_taps(row, input_rows, row_weights);
    char* const out = call.out.rows(0, 0, call.order.of_row(frame, row)).from(channels.begin).data;
    std::fill_n(held, slots, -1);
    for (int64_t c = 0; c < band.count; ++c) {
      for (int64_t x = 0; x < band.taps; ++x) {
        const int32_t column = band.inputs[c * band.taps + x];
        const int32_t slot = column % slots;
        columns[x] = down.out.data = ring.row(slot);
        if (std::exchange(held[slot], column) == column) continue;
        for (int64_t y = 0; y < down.count; ++y) patches[y] = in.row(input_rows[y] * call.in_columns + column);
        blend_down(down);
      }
      across.weights = band.weights + c * band.taps;
      across.out.data = out + band.out_bytes[c];
      across.later_out = out + band.out_bytes[c + 1];
      blend_across(across);
    }
  }
}

void write_band(const Resize& call, const Band& band, int64_t frame, Range rows) {
  if (call.vertical.span() == 2 && band.taps == 2) return write_directly(call, band, frame, rows);
  const int64_t width = call.in.width();
  const int64_t room = round_down(kRingFloats / band.taps, kLineFloats);
  const int64_t windows = ceil_div(width, room);
  const int64_t window = whole_lines(ceil_div(width, windows));
  for (int64_t at = 0; at < width; at += window)
    write_by_axis(call, band, frame, rows, {at, std::min(at + window, width)});
}

// A share's sequences are frames, and its tokens are rows of patches.
void resize_share(const Resize& call, const Share& share) {
  const int64_t leading = call.order.leading_tokens;
  if (share.sequences.begin == 0 && share.tokens.begin == 0 && leading > 0)
    convert_rows(call.target, call.in.rows(0, 0, 0), call.out.rows(0, 0, 0), leading, call.in.width());
  for (int64_t first = 0; first < call.order.grid.columns;) {
    const Band band(call, first);
    for (int64_t frame = share.sequences.begin; frame < share.sequences.end; ++frame)
      write_band(call, band, frame, share.tokens);
    first += band.count;
  }
  if (call.out.streaming) fence_streaming_stores();
}

bool check_grids(Status& status, const ResizeSpec& spec, const PatchGrid& from, const PatchGrid& to) {
  return require_enum(status, "spec.filter", spec.filter, Filter::bicubic) && check_merge(status, spec.merge) &&
         check_count(status, "spec.leading_tokens", spec.leading_tokens) &&
         require(status, from.frames == 1, "from.frames", from.frames, "1") && check_grid(status, "from", from, 1) &&
         check_grid(status, "to", to, spec.merge);
}

bool check_span(Status& status, const char* side, const AxisFilter& filter) {
  return filter.span() <= kMostTaps ||
         refuse(status, StatusCode::unsupported,
                "to.%s is so far below from.%s that antialiasing takes %" PRId64 " taps; the limit is %" PRId64, side,
                side, filter.span(), kMostTaps);
}

bool read_tokens(Status& status, const char* name, const View& view, int64_t tokens, Tensor& out) {
  return read(status, name, view, {kValues, 2, 2, "[tokens, channels]"}, out) &&
         has_size(status, out, 2, "tokens", tokens) && within_channel_limit(status, out);
}

}  // namespace
}  // namespace detail

Status resize_grid(const ResizeSpec& spec, const PatchGrid& from, const PatchGrid& to, const View& in,
                   const MutableView& out, const ResizeOptions& options) noexcept {
  using namespace detail;
  Status status;
  if (!check_grids(status, spec, from, to)) return status;
  // At the same size every filter gives the input back, and the default one is the least work.
  const ResizeSpec filter = from.rows == to.rows && from.columns == to.columns ? ResizeSpec() : spec;
  Resize call{.target = 0,
              .in = {},
              .out = {},
              .in_columns = from.columns,
              .order = {.grid = to, .merge = spec.merge, .leading_tokens = spec.leading_tokens},
              .vertical = AxisFilter(filter, from.rows, to.rows),
              .horizontal = AxisFilter(filter, from.columns, to.columns)};
  if (check_span(status, "rows", call.vertical) && check_span(status, "columns", call.horizontal) &&
      read_tokens(status, "in", in, spec.leading_tokens + patch_count(from), call.in) &&
      read_tokens(status, "out", out, spec.leading_tokens + patch_count(to), call.out) &&
      has_width(status, call.out, call.in.width()) && writable(status, call.out) &&
      (call.out.empty() || call.out.data != call.in.data ||
       refuse(status, StatusCode::overlap, "out overlaps in; a resize cannot work in place")) &&
      apart(status, call.out, call.in) && read_target(status, call.target) && check_threads(status, options.threads)) {
    stream_if_large(call.out, call.out.width());
    const int64_t cost = call.out.empty() ? 0 : std::max(call.in.payload(), call.out.payload());
    split<resize_share>(options.threads, {.sequences = to.frames, .tokens = to.rows, .heads = 1, .cost = cost}, call);
  }
  return status;
}

}  // namespace posenc
