// One template for every combination, and the choice among its loops.

#include "kernels/combine.h"

#include "core/highway_targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/combine.cc"
#include <hwy/foreach_target.h>

#include "kernels/loops-inl.h"

HWY_BEFORE_NAMESPACE();
namespace posenc::detail::HWY_NAMESPACE {
namespace {

// Side is the type of the encoding, and of the token types.
template <class In, class Side, class Out, RowOperation kOperation, bool kTypes>
HWY_NOINLINE void combine_typed(const CombineJob& job) {
  const int64_t width = job.width;
  const bool streaming = job.out.streaming;
  for (int64_t r = 0; r < job.count; ++r) {
    const auto x = as_row<In>(job.x, r);
    const auto type = as_row<Side>(kTypes ? job.types.row(r) : nullptr, job.types.type);
    const auto encoding =
        as_row<Side>(kOperation == RowOperation::copy ? nullptr : job.encoding.row(r), job.encoding.type);
    const VF scale = hn::Set(Floats(), job.row_scales ? job.row_scales[r] : job.scale);
    const auto compute = [&](auto where) POSENC_INLINE {
      if constexpr (kOperation == RowOperation::add && !kTypes) {
        return hn::MulAdd(load(x, where), scale, load(encoding, where));
      } else {
        const VF v = kTypes ? hn::MulAdd(load(x, where), scale, load(type, where)) : hn::Mul(load(x, where), scale);
        if constexpr (kOperation == RowOperation::copy) return v;
        return kOperation == RowOperation::add ? hn::Add(v, load(encoding, where)) : hn::Mul(v, load(encoding, where));
      }
    };
    write_row(as_row<Out>(job.out, r), width, streaming, compute, {job.later_x, job.later_out, r});
  }
}

// Token types have a loop of their own only as BERT has them: all of one type, and on their way into a norm.
template <RowOperation kOperation>
HWY_INLINE void combine_with_types(const CombineJob& job) {
  if constexpr (kOperation == RowOperation::add && !kBf16Only) {
    if (job.out.type == DType::f32 && job.types.type == job.x.type && job.encoding.type == job.x.type) {
      return with_value_type(job.x.type,
                             [&]<class T>(T) POSENC_INLINE { combine_typed<T, T, float, kOperation, true>(job); });
    }
  }
  combine_typed<Any, Any, Any, kOperation, true>(job);
}

template <RowOperation kOperation>
HWY_INLINE void combine_as(const CombineJob& job) {
  if (job.types.given()) return combine_with_types<kOperation>(job);
  with_weight_type(job.x.type, [&]<class In>(In) POSENC_INLINE {
    with_output_type(job.out.type, [&]<class Out>(Out) POSENC_INLINE {
      with_value_type(job.encoding.type, [&]<class Encoding>(Encoding) POSENC_INLINE {
        using Side = std::conditional_t<kOperation == RowOperation::copy, float, Encoding>;
        if constexpr (kCommonMix<In, Side, Out>) {
          combine_typed<In, Side, Out, kOperation, false>(job);
        } else {
          combine_typed<Any, Any, Any, kOperation, false>(job);
        }
      });
    });
  });
}

void combine(const CombineJob& job) {
  // A row that is picked from a large table first waits for the address of its page. Those waits can overlap.
  for (int64_t r = 0; job.later_x.rows.index != nullptr && r < job.count; ++r) {
    hwy::Prefetch(job.later_x.rows.row(r));
    hwy::Prefetch(job.later_x.rows.from(job.width - 1).row(r));
  }
  if (job.operation == RowOperation::add) return combine_as<RowOperation::add>(job);
  job.operation == RowOperation::copy ? combine_as<RowOperation::copy>(job) : combine_as<RowOperation::multiply>(job);
}

}  // namespace
}  // namespace posenc::detail::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace posenc::detail {
const Kernel<CombineJob> combine_rows = POSENC_BY_TARGET_WITH_BF16(combine);
}  // namespace posenc::detail
#endif
