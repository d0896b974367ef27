// The floor's loops for one ISA.

#if defined(POSENC_BENCH_FLOOR_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef POSENC_BENCH_FLOOR_INL_H
#undef POSENC_BENCH_FLOOR_INL_H
#else
#define POSENC_BENCH_FLOOR_INL_H
#endif

#include <hwy/cache_control.h>
#include <hwy/highway.h>

#include "loops.h"

HWY_BEFORE_NAMESPACE();
namespace posenc::bench::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;
using Bytes = hn::ScalableTag<uint8_t>;
inline constexpr auto kVectorBytes = static_cast<int64_t>(hn::MaxLanes(Bytes()));

// Each step reads kReads vectors and writes kWrites, and moves both pointers on. The xor keeps the compiler from
// dropping the loads, or a copy in place. It flips only a value's last bit, since others go on to use the buffer.
template <int kReads, int kWrites, Stores kStores>
HWY_INLINE void move_vectors(const uint8_t*& from, uint8_t*& to, int64_t steps) {
  const Bytes d;
  const auto last_bits = hn::BitCast(d, hn::Set(hn::Repartition<uint32_t, Bytes>(), 1));
  auto seen = hn::Zero(d);
  HWY_UNROLL(4)
  for (int64_t step = 0; step < steps; ++step) {
    auto v = last_bits;
    for (int r = 0; r < kReads; ++r, from += kVectorBytes) v = hn::Xor(v, hn::LoadU(d, from));
    for (int w = 0; w < kWrites; ++w, to += kVectorBytes)
      kStores == Stores::streaming ? hn::Stream(v, d, to) : hn::StoreU(v, d, to);
    if (kWrites == 0) seen = hn::Xor(seen, v);
  }
  if (kWrites == 0 && steps > 0) hwy::PreventElision(hn::GetLane(seen));
}

// Reads and writes go side by side, at the ratio of their counts, and then the longer one finishes alone.
// Less than a vector at either end may be left out, which can only make the floor harder to reach.
template <Stores kStores>
HWY_INLINE void move_bytes(const Transfer& transfer) {
  const auto* from = reinterpret_cast<const uint8_t*>(transfer.from);
  auto* to = reinterpret_cast<uint8_t*>(transfer.to);
  const auto to_boundary = static_cast<int64_t>(-reinterpret_cast<uintptr_t>(to) % kVectorBytes);
  const int64_t skipped = kStores == Stores::streaming ? HWY_MIN(to_boundary, transfer.written) : 0;
  to += skipped;
  const int64_t reads = transfer.read / kVectorBytes;
  const int64_t writes = (transfer.written - skipped) / kVectorBytes;
  const uint8_t* from_end = from + reads * kVectorBytes;
  const uint8_t* to_end = to + writes * kVectorBytes;
  if (transfer.read >= 2 * transfer.written) {
    move_vectors<2, 1, kStores>(from, to, writes);
  } else if (2 * transfer.read > transfer.written) {
    move_vectors<1, 1, kStores>(from, to, HWY_MIN(reads, writes));
  } else {
    move_vectors<1, 2, kStores>(from, to, HWY_MIN(reads, writes / 2));
  }
  if (from != from_end) move_vectors<1, 0, kStores>(from, to, (from_end - from) / kVectorBytes);
  if (to != to_end) move_vectors<0, 1, kStores>(from, to, (to_end - to) / kVectorBytes);
}

template <Stores kStores>
void move_each(const std::span<const Transfer>& transfers) {
  for (const Transfer& transfer : transfers) move_bytes<kStores>(transfer);
  if (kStores == Stores::streaming) hwy::FlushStream();
}

template <Stores kStores>
void gather_rows(const GatherJob& given) {
  const GatherJob job = given;
  const auto row = [&](size_t i) { return job.rows + job.ids[i] * job.row_bytes; };
  char* out = job.out;
  for (size_t i = 0; i < job.ids.size(); ++i) {
    if (job.prefetching && i + 1 < job.ids.size()) {
      for (int64_t at = 0; at < job.row_bytes; at += kCacheLineBytes) hwy::Prefetch(row(i + 1) + at);
    }
    move_bytes<kStores>({.from = row(i), .read = job.row_bytes, .to = out, .written = job.row_bytes});
    out += job.out_stride_bytes;
  }
  if (kStores == Stores::streaming) hwy::FlushStream();
}

inline Loop<std::span<const Transfer>> choose_transfer(Stores stores) {
  return stores == Stores::streaming ? move_each<Stores::streaming> : move_each<Stores::cached>;
}

inline Loop<GatherJob> choose_gather(Stores stores) {
  return stores == Stores::streaming ? gather_rows<Stores::streaming> : gather_rows<Stores::cached>;
}

}  // namespace posenc::bench::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
