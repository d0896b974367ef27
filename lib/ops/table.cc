#include "posenc/table.h"

#include "core/overlap.h"
#include "core/split.h"
#include "kernels/combine.h"
#include "ops/common/memory.h"
#include "ops/common/sinusoid_rows.h"
#include "ops/common/tiles.h"

namespace posenc {
namespace detail {
namespace {

// A sinusoid fills one plane; a rotary encoding fills two, cos and sin.
struct TableCall {
  const SinusoidData* sinusoid;
  const RotaryData* rotary;
  Target target;
  Series positions;
  Tensor planes[2];

  int64_t plane_count() const { return sinusoid ? 1 : 2; }
};

void fill_planes(const TableCall& call, Tokens tokens, Range channels, const Rows (&to)[2]) {
  if (call.sinusoid) return fill_sinusoid_rows(call.target, *call.sinusoid, call.positions, tokens, channels, to[0]);
  fill_phasors(call.target, {.source = {.positions = &call.positions, .ladder = &call.rotary->ladder},
                             .tokens = tokens,
                             .pairs = channels,
                             .cos = to[0].row<float>(0),
                             .sin = to[1].row<float>(0),
                             .stride_floats = to[0].stride_bytes / int64_t{sizeof(float)},
                             .scale = static_cast<float>(call.rotary->magnitude),
                             .streaming = to[0].streaming && to[1].streaming});
}

void fill_share(const TableCall& call, const Share& share) {
  const Tensor& first = call.planes[0];
  const Tensor& last = call.planes[call.plane_count() - 1];
  // The phasor kernel writes f32 planes of one stride. Any others pass through the tile.
  const bool direct =
      first.type == DType::f32 && last.type == DType::f32 && first.stride_bytes[2] == last.stride_bytes[2];
  const int64_t room = kTileFloats / call.plane_count();
  const int64_t window = direct ? first.width() : std::min(first.width(), room);
  const int64_t step = direct ? kMaxTileRows : rows_per_tile(window, room);
  alignas(kLineBytes) float tile[kTileFloats];

  for (int64_t b = share.sequences.begin; b < share.sequences.end; ++b) {
    for (int64_t t = share.tokens.begin; t < share.tokens.end; t += step) {
      const Tokens tokens{b, t, std::min(step, share.tokens.end - t)};
      for (int64_t c = 0; c < first.width(); c += window) {
        const Range channels{c, std::min(c + window, first.width())};
        const int64_t width = channels.size();
        const Rows out[2] = {first.rows(0, b, t).from(c), last.rows(0, b, t).from(c)};
        const Rows staged[2] = {Rows::of(tile, width), Rows::of(tile + kTileFloats / 2, width)};
        fill_planes(call, tokens, channels, direct ? out : staged);
        for (int64_t p = 0; !direct && p < call.plane_count(); ++p) {
          convert_rows(call.target, staged[p], out[p], tokens.count, width);
        }
      }
    }
  }
  if (first.streaming || last.streaming) fence_streaming_stores();
}

bool read_plane(Status& status, const char* name, const View& view, int64_t width, Tensor& plane) {
  return read(status, name, view, kTokenRows, plane) && has_width(status, plane, width) && writable(status, plane);
}

void check_and_fill(Status& status, TableCall& call, const Positions& positions, const PositionRule& rule,
                    const Threads& threads) {
  const Tensor& out = call.planes[0];
  if (read_target(status, call.target) && check_threads(status, threads) &&
      read_positions(status, "positions", positions, out.shape[1], out.shape[2], rule, call.positions) &&
      apart(status, out, call.positions.values) &&
      apart(status, call.planes[call.plane_count() - 1], call.positions.values)) {
    for (int64_t p = 0; p < call.plane_count(); ++p) {
      stream_if_large(call.planes[p], call.sinusoid ? call.sinusoid->common_run() : out.width());
    }
    // Phases take the time, so every type costs what f32 does.
    const int64_t cost = out.payload() / size_of(out.type) * size_of(DType::f32) * call.plane_count();
    split<fill_share>(threads, {.sequences = out.shape[1], .tokens = out.shape[2], .heads = 1, .cost = cost}, call);
  }
}

}  // namespace
}  // namespace detail

Status fill_table(const Sinusoid& sinusoid, const Positions& positions, const MutableView& out,
                  const TableOptions& options) noexcept {
  using namespace detail;
  Status status;
  TableCall call;
  call.sinusoid = &sinusoid.data();
  call.rotary = nullptr;
  if (read_plane(status, "out", out, sinusoid.spec().dim, call.planes[0])) {
    check_and_fill(status, call, positions, sinusoid.data().positions, options.threads);
  }
  return status;
}

Status fill_table(const Rotary& rotary, const Positions& positions, const MutableView& cos, const MutableView& sin,
                  const TableOptions& options) noexcept {
  using namespace detail;
  Status status;
  TableCall call;
  call.sinusoid = nullptr;
  call.rotary = &rotary.data();
  const Ladder& ladder = rotary.data().ladder;
  auto& [cosines, sines] = call.planes;
  if (read_plane(status, "cos", cos, ladder.pairs, cosines) && read_plane(status, "sin", sin, ladder.pairs, sines) &&
      has_size(status, sines, 1, "sequences", cosines.shape[1]) &&
      has_size(status, sines, 2, "tokens", cosines.shape[2]) && apart(status, cosines, sines)) {
    check_and_fill(status, call, positions, rotary.data().positions, options.threads);
  }
  return status;
}

}  // namespace posenc
