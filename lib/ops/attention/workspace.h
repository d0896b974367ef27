#pragma once

// Where threads that split the keys leave their work. The first share sums its tiles as a lone thread would. The others
// keep each tile apart, and the last share to finish adds those in order. So the bits are a lone thread's.

#include <atomic>
#include <bit>
#include <string_view>

#include "ops/attention/slots.h"

namespace posenc::detail {

class Workspace {
 public:
  // INT64_MAX if there can be none.
  static int64_t bytes(const Tensor& out, int64_t keys) {
    const int64_t tiles = tiles_of(keys);
    // Rules out overflow, in f64: kLineBytes overstates the padding, and 8 the bytes of a value.
    const double slots = static_cast<double>(out.shape[0]) * static_cast<double>(tiles + 1);
    const double rows = static_cast<double>(out.shape[1] * out.shape[2]) + kLineBytes;
    if (slots * rows * static_cast<double>(out.width() + kLineBytes) >= kTooManyBytes / 8) return INT64_MAX;
    return mark_bytes(tiles) + Slots::bytes(out, out.shape[0] * (tiles + 1));
  }

  explicit Workspace(const Attention& call)
      : tiles_(tiles_of(call.keys.shape[1])),
        signature_(signature_of(call)),
        marks_(Slots::line_from(call.workspace.data)),
        slots_(call.out, marks_ + mark_bytes(tiles_)) {}

  // A sequence's first slot is the first share's, and then each tile has one.
  Slots slots(int64_t sequence) const { return slots_.starting_at(sequence * (tiles_ + 1)); }
  static Range slots_of(Range tiles) { return {tiles.begin + 1, tiles.end + 1}; }

  // Says that a share of the tiles is done. Exactly one share, when all are, gets the end of the first; the others 0.
  // Parts have no barrier and no common start, so a mark is this call's signature plus the share's end, and is wiped.
  int64_t finish(Range share) const {
    mark(share.begin).store(signature_ + static_cast<uint64_t>(share.end));
    const auto end_of = [&](int64_t begin) {
      const uint64_t end = mark(begin).load() - signature_;
      return end > static_cast<uint64_t>(begin) && end <= static_cast<uint64_t>(tiles_) ? static_cast<int64_t>(end) : 0;
    };
    for (int64_t begin = 0; begin < tiles_;) {
      if (begin = end_of(begin); begin == 0) return 0;
    }
    const uint64_t first = mark(0).exchange(0);
    if (first == 0) return 0;  // another share saw them all at the same time
    for (int64_t tile = 1; tile < tiles_; ++tile) mark(tile).store(0, std::memory_order_relaxed);
    return static_cast<int64_t>(first - signature_);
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

  // 8 bytes for each tile, in whole cache lines.
  static int64_t mark_bytes(int64_t tiles) { return size_of(DType::f32, whole_lines(2 * tiles)); }

  // libc++ has no std::atomic_ref before version 19.
  using Mark = std::atomic<uint64_t>;
  static_assert(Mark::is_always_lock_free && sizeof(Mark) == sizeof(uint64_t));
  Mark& mark(int64_t tile) const { return reinterpret_cast<Mark*>(marks_)[tile]; }

  int64_t tiles_;
  uint64_t signature_;
  char* marks_;
  Slots slots_;
};

}  // namespace posenc::detail
