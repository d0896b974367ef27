#include "kernels/bias.h"

#include <algorithm>

#include "core/highway_targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/bias.cc"
#include <hwy/foreach_target.h>

#include "kernels/loops-inl.h"

HWY_BEFORE_NAMESPACE();
namespace posenc::detail::HWY_NAMESPACE {
namespace {

template <class T>
HWY_NOINLINE void add_typed(const BiasJob& job) {
  const Ints d;
  const int32_t* const key_positions = job.key_positions;
  const int32_t reach = job.table.reach;
  for (int64_t r = 0; r < job.count; ++r) {
    const auto x = as_row<T>(job.x, r);
    const int32_t query = job.query_positions[r];
    const int32_t first_distance = job.first_key_position - query;
    const auto distances = [&, first = hn::Iota(d, first_distance)](auto where) POSENC_INLINE {
      if (key_positions != nullptr) return hn::Sub(hn::LoadU(d, key_positions + where.at), hn::Set(d, query));
      return hn::Add(first, hn::Set(d, static_cast<int32_t>(where.at)));
    };
    const auto write = [&](const auto& compute)
                           POSENC_INLINE { write_row(as_row<T>(job.out, r), job.keys, job.out.streaming, compute); };
    if (job.table.slopes != nullptr) {
      write([&, slope = hn::Set(Floats(), job.table.slopes[job.heads[r]])](auto where) POSENC_INLINE {
        return hn::NegMulAdd(hn::ConvertTo(Floats(), hn::Abs(distances(where))), slope, load(x, where));
      });
      continue;
    }
    const float* const biases = job.table.by_distance + job.heads[r] * (2 * int64_t{reach} + 1) + reach;
    write([&](auto where) POSENC_INLINE {
      if (key_positions == nullptr) {
        const int64_t distance = std::clamp<int64_t>(first_distance + where.at, -reach, reach + 1 - kLanes);
        return hn::Add(load(x, where), load(biases, Whole{distance}));
      }
      const VI clamped = hn::Clamp(distances(where), hn::Set(d, -reach), hn::Set(d, reach));
      return hn::Add(load(x, where), hn::GatherIndex(Floats(), biases - reach, hn::Add(clamped, hn::Set(d, reach))));
    });
  }
}

void add(const BiasJob& job) {
  if (job.x.type != job.out.type) return add_typed<Any>(job);
  with_output_type(job.out.type, [&]<class T>(T) POSENC_INLINE { add_typed<T>(job); });
}

}  // namespace
}  // namespace posenc::detail::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace posenc::detail {
const Kernel<BiasJob> add_bias_rows = POSENC_BY_TARGET_WITH_BF16(add);
}  // namespace posenc::detail
#endif
