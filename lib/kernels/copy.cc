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

template <class D>
HWY_INLINE void copy_vectors(D d, const CopyJob job) {
  const int64_t last = job.bytes - static_cast<int64_t>(hn::Lanes(d));
  for (int64_t r = 0; r < job.count; ++r) {
    const auto* from = job.from.row<const uint8_t>(r);
    auto* to = job.to.row<uint8_t>(r);
    for (int64_t at = 0; at < last; at += static_cast<int64_t>(hn::Lanes(d)))
      hn::StoreU(hn::LoadU(d, from + at), d, to + at);
    hn::StoreU(hn::LoadU(d, from + last), d, to + last);
  }
}

void copy(const CopyJob& job) {
  if (job.bytes >= 4 * kLanes) return copy_vectors(hn::ScalableTag<uint8_t>(), job);
  if (job.bytes >= 16) return copy_vectors(hn::Full128<uint8_t>(), job);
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
