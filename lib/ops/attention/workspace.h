#pragma once

// Where threads that split the keys leave their work. The first share sums its tiles as a lone thread would. The others
// keep each tile apart, and the last share to finish adds those in order. So the bits are a lone thread's.

#include <atomic>
#include <bit>
#include <string_view>

#include "kernels/softmax.h"
#include "ops/attention/check.h"
#include "ops/common/tiles.h"

namespace posenc::detail {

// The softmax and the sums of a panel's rows, over some keys.
struct Slot {
  float* peaks;
  float* totals;
  Rows sums;

  void save(const Softmax& softmax, int64_t rows) const {
    std::copy_n(softmax.peaks, rows, peaks);
    std::copy_n(softmax.totals, rows, totals);
  }
  void load(Softmax& softmax, int64_t rows) const {
    std::copy_n(peaks, rows, softmax.peaks);
    std::copy_n(totals, rows, softmax.totals);
  }
};

class Workspace {
 public:
  // INT64_MAX if there can be none.
  static int64_t bytes(const Tensor& out, int64_t keys) {
    const int64_t tiles = tiles_of(keys);
    const double slots = static_cast<double>(out.shape[0]) * static_cast<double>(tiles + 1);
    const double rows = static_cast<double>(out.shape[1] * out.shape[2]) + kLineBytes;
    if (slots * rows * static_cast<double>(out.width() + kLineBytes) >= kTooManyBytes / 8) return INT64_MAX;
    return kLineBytes + size_of(DType::f32, mark_floats(tiles) + out.shape[0] * (tiles + 1) * slot_floats(out));
  }

  explicit Workspace(const Attention& call)
      : out_(call.out),
        tiles_(tiles_of(call.keys.shape[1])),
        done_(signature_of(call)),
        first_(call.workspace.data + -reinterpret_cast<uintptr_t>(call.workspace.data) % kLineBytes) {}

  Slot of_first_share(const Panel& panel) const { return of_tile(panel, -1); }
  Slot of_tile(const Panel& panel, int64_t tile) const {
    const int64_t rows = out_.shape[1] * out_.shape[2];
    const int64_t stride = whole_lines(out_.width());
    float* const slot = reinterpret_cast<float*>(first_) + mark_floats(tiles_) +
                        (panel.sequence * (tiles_ + 1) + tile + 1) * slot_floats(out_);
    return {.peaks = slot + panel.rows.begin,
            .totals = slot + rows + panel.rows.begin,
            .sums = Rows::of(slot + whole_lines(2 * rows) + panel.rows.begin * stride, stride)};
  }

  // Says that a share of the tiles is done. Exactly one share, when all are, gets the end of the first; the others 0.
  // Parts have no barrier and no common start, so a mark is this call's signature plus the share's end, and is wiped.
  int64_t finish(Range share) const {
    mark(share.begin).store(done_ + static_cast<uint64_t>(share.end));
    const auto end_of = [&](int64_t begin) {
      const uint64_t end = mark(begin).load() - done_;
      return end > static_cast<uint64_t>(begin) && end <= static_cast<uint64_t>(tiles_) ? static_cast<int64_t>(end) : 0;
    };
    for (int64_t begin = 0; begin < tiles_;) {
      if (begin = end_of(begin); begin == 0) return 0;
    }
    const uint64_t first = mark(0).exchange(0);
    if (first == 0) return 0;  // another share saw them all at the same time
    for (int64_t tile = 1; tile < tiles_; ++tile) mark(tile).store(0, std::memory_order_relaxed);
    return static_cast<int64_t>(first - done_);
  }

 private:
  // Neither stray bytes nor the marks of an earlier call that was abandoned will match it.
  static uint64_t signature_of(const Attention& call) {
    const auto hash = [](const void* bytes, int64_t count) {
      return std::hash<std::string_view>()({static_cast<const char*>(bytes), static_cast<size_t>(count)});
    };
    const uint64_t facts[] = {hash(call.queries.data, call.queries.row_bytes()),
                              reinterpret_cast<uintptr_t>(call.keys.data), static_cast<uint64_t>(call.length_of(0)),
                              std::bit_cast<uint64_t>(call.transform.positions.real(0, 0))};
    return hash(facts, sizeof facts);
  }

  static int64_t mark_floats(int64_t tiles) { return whole_lines(2 * tiles); }
  static int64_t slot_floats(const Tensor& out) {
    const int64_t rows = out.shape[1] * out.shape[2];
    return whole_lines(2 * rows) + rows * whole_lines(out.width());
  }

  std::atomic_ref<uint64_t> mark(int64_t tile) const {
    return std::atomic_ref(reinterpret_cast<uint64_t*>(first_)[tile]);
  }

  const Tensor& out_;
  int64_t tiles_;
  uint64_t done_;
  char* first_;
};

}  // namespace posenc::detail
