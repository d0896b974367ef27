// Copies the bits of channels that need no arithmetic.

#include <cstring>

#include "core/highway_targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/copy.cc"
#include <hwy/foreach_target.h>

#include "kernels/lanes-inl.h"

HWY_BEFORE_NAMESPACE();
namespace posenc::detail::HWY_NAMESPACE {
namespace {

template <size_t kBytes>
HWY_INLINE void copy_vectors(const CopyJob job) {
  const hn::FixedTag<uint8_t, kBytes> d;
  const hn::FixedTag<uint32_t, kBytes / 4> words;
  const int64_t last = job.bytes - int64_t{kBytes};
  for (int64_t r = 0; r < job.count; ++r) {
    const auto copy_at = [&, from = job.from.row<const uint8_t>(r),
                          to = job.to.row<uint8_t>(r)](int64_t at) POSENC_INLINE {
      const auto v = hn::LoadU(d, from + at);
      job.to.streaming ? stream(words, hn::BitCast(words, v), reinterpret_cast<uint32_t*>(to + at))
                       : hn::StoreU(v, d, to + at);
    };
    for (int64_t at = 0; at < last; at += kBytes) copy_at(at);
    copy_at(last);
  }
}

[[maybe_unused]] void copy(const CopyJob& job) {
  if (job.bytes >= 4 * kLanes) return copy_vectors<4 * kLanes>(job);
  if (job.bytes >= 16) return copy_vectors<16>(job);
  for (int64_t r = 0; r < job.count; ++r) {
    std::memcpy(job.to.row(r), job.from.row(r), static_cast<size_t>(job.bytes));
  }
}

}  // namespace
}  // namespace posenc::detail::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace posenc::detail {
const Kernel<CopyJob> copy_rows = POSENC_BY_TARGET(copy);

void fence_streaming_stores() { hwy::FlushStream(); }
}  // namespace posenc::detail
#endif
