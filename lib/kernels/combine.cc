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

// Whether the job is in effect one long row, which spares the work between rows.
HWY_NOINLINE bool rows_adjoin(const CombineJob& job) {
  const auto adjoin = [&](const Rows& rows) POSENC_INLINE {
    return !rows.given() || (rows.index == nullptr && rows.stride_bytes == job.width * size_of(rows.type));
  };
  return adjoin(job.x) && adjoin(job.out) && adjoin(job.encoding) && adjoin(job.types) && adjoin(job.later_x.rows) &&
         adjoin(job.later_out.rows) && job.row_scales == nullptr;
}

// Side is the type of the encoding, and of the token types.
template <class In, class Side, class Out, RowOperation kOperation, bool kTypes>
HWY_NOINLINE void combine_typed(const CombineJob& job) {
  const bool one_row = rows_adjoin(job);
  const int64_t count = one_row ? 1 : job.count;
  const int64_t width = one_row ? job.count * job.width : job.width;
  const bool streaming = job.out.streaming;
  for (int64_t r = 0; r < count; ++r) {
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
  prefetch_pages(job.later_x.rows, job.count, job.width);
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
