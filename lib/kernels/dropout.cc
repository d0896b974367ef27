#include "kernels/dropout.h"

#include "core/highway_targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/dropout.cc"
#include <hwy/foreach_target.h>

#include "kernels/loops-inl.h"

HWY_BEFORE_NAMESPACE();
namespace posenc::detail::HWY_NAMESPACE {
namespace {

// Each half of the row's key enters before a multiplication, so that no two rows share a shifted stream.
HWY_INLINE VU hash(VU channel, VU key_low, VU key_high) {
  const Words d;
  VU h = hn::Mul(hn::Xor(channel, key_low), hn::Set(d, 0x9E3779B1U));
  h = hn::Mul(hn::Add(hn::Xor(h, hn::ShiftRight<16>(h)), key_high), hn::Set(d, 0x85EBCA6BU));
  return hn::ShiftRight<2>(hn::Mul(hn::Xor(h, hn::ShiftRight<13>(h)), hn::Set(d, 0xC2B2AE35U)));
}

template <class Out>
HWY_NOINLINE void drop_typed(const DropoutJob& job) {
  const Words d;
  const VU first_channels = hn::Iota(d, job.first_channel);
  const VI threshold = hn::Set(Ints(), job.threshold);
  const VF scale = hn::Set(Floats(), job.scale);
  for (int64_t r = 0; r < job.count; ++r) {
    const auto* x = job.x.row<const float>(r);
    const VU key_low = hn::Set(d, static_cast<uint32_t>(job.keys[r]));
    const VU key_high = hn::Set(d, static_cast<uint32_t>(job.keys[r] >> 32));
    write_row(job.out.row<Out>(r), job.width, job.out.streaming, [&](auto where) POSENC_INLINE {
      const VU channel = hn::Add(first_channels, hn::Set(d, static_cast<uint32_t>(where.at)));
      const auto dropped = hn::Lt(hn::BitCast(Ints(), hash(channel, key_low, key_high)), threshold);
      return hn::IfThenZeroElse(hn::RebindMask(Floats(), dropped), hn::Mul(load(x, where), scale));
    });
  }
}

void drop(const DropoutJob& job) {
  with_output_type(job.out.type, [&]<class Out>(Out) POSENC_INLINE { drop_typed<Out>(job); });
}

}  // namespace
}  // namespace posenc::detail::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace posenc::detail {
const Kernel<DropoutJob> drop_rows = POSENC_BY_TARGET_WITH_BF16(drop);
}
#endif
