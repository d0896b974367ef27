// Copies bytes: through the caches, or around them for outputs too large to stay there.

#include "core/highway_targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/copy.cc"
#include <hwy/foreach_target.h>

#include "kernels/lanes-inl.h"

HWY_BEFORE_NAMESPACE();
namespace posenc::detail::HWY_NAMESPACE {
namespace {

struct Cursor {
  const uint8_t* from;
  uint8_t* to;
  int64_t left;

  void advance(int64_t bytes) {
    from += bytes;
    to += bytes;
    left -= bytes;
  }
};

// Copies whole vectors of D while `to` is short of the given alignment; with 0, while any fit.
template <class D>
HWY_INLINE void stream_until(D d, uintptr_t alignment, Cursor& cursor) {
  constexpr auto kBytes = static_cast<int64_t>(hn::MaxLanes(D()));
  for (; cursor.left >= kBytes && (reinterpret_cast<uintptr_t>(cursor.to) & (alignment - 1)) != 0; cursor.advance(kBytes)) {
    hn::Stream(hn::LoadU(d, cursor.from), d, cursor.to);
  }
}

HWY_INLINE void copy_few(int64_t bytes, Cursor& cursor) {
  const hn::Full128<uint8_t> d;
  if (bytes == 0) return;
  hn::StoreN(hn::LoadN(d, cursor.from, static_cast<size_t>(bytes)), d, cursor.to, static_cast<size_t>(bytes));
  cursor.advance(bytes);
}

void stream(const CopyJob& job) {
  if (job.count == 0) return hwy::FlushStream();
  const hn::Full128<uint8_t> narrowest;
  const hn::ScalableTag<uint8_t> widest;
  const bool one_run = job.from.stride == job.bytes && job.to.stride == job.bytes;
  for (int64_t r = 0; r < (one_run ? 1 : job.count); ++r) {
    Cursor cursor{job.from.row<const uint8_t>(r), job.to.row<uint8_t>(r), one_run ? job.count * job.bytes : job.bytes};
    copy_few(HWY_MIN(cursor.left, static_cast<int64_t>(-reinterpret_cast<uintptr_t>(cursor.to) % 16)), cursor);
    stream_until(narrowest, hn::Lanes(widest), cursor);
    stream_until(widest, 0, cursor);
    stream_until(narrowest, 0, cursor);
    copy_few(cursor.left, cursor);
  }
}

template <class D>
HWY_INLINE void copy_cached(D d, const CopyJob job) {
  const int64_t last = job.bytes - static_cast<int64_t>(hn::Lanes(d));
  for (int64_t r = 0; r < job.count; ++r) {
    const auto* from = job.from.row<const uint8_t>(r);
    auto* to = job.to.row<uint8_t>(r);
    for (int64_t at = 0; at < last; at += static_cast<int64_t>(hn::Lanes(d))) hn::StoreU(hn::LoadU(d, from + at), d, to + at);
    hn::StoreU(hn::LoadU(d, from + last), d, to + last);
  }
}

void copy(const CopyJob& job) {
  if (job.streaming) return stream(job);
  if (job.bytes >= 4 * kLanes) return copy_cached(hn::ScalableTag<uint8_t>(), job);
  if (job.bytes >= 16) return copy_cached(hn::Full128<uint8_t>(), job);
  for (int64_t r = 0; r < job.count; ++r) {
    Cursor cursor{job.from.row<const uint8_t>(r), job.to.row<uint8_t>(r), job.bytes};
    copy_few(job.bytes, cursor);
  }
}

}  // namespace
}  // namespace posenc::detail::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace posenc::detail {
const Kernel<CopyJob> copy_rows = POSENC_BY_TARGET(copy);
}
#endif
