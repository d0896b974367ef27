// One template for every combination, and the choice among its loops.

#include "kernels/combine.h"

#include "core/highway_targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/combine.cc"
#include <hwy/foreach_target.h>

#include "kernels/blend-inl.h"
#include "kernels/loops-inl.h"

HWY_BEFORE_NAMESPACE();
namespace posenc::detail::HWY_NAMESPACE {
namespace {

// Starts on the later rows' pages. Returns whether the job is in effect one long row, which spares the work between
// rows.
HWY_NOINLINE bool begin_rows(const CombineJob& job) {
  constexpr int64_t kLongRow = 512;  // channels: joining longer rows gains less than this test costs
  prefetch_pages(job.later_x.rows, job.count, job.width);
  if (job.count == 1 || job.width >= kLongRow) return false;
  const auto adjoin = [&](const Rows& rows) POSENC_INLINE {
    return !rows.given() || (rows.index == nullptr && rows.stride_bytes == size_of(rows.type, job.width));
  };
  return adjoin(job.x) && adjoin(job.out) && adjoin(job.encoding) && adjoin(job.types) && adjoin(job.later_x.rows) &&
         adjoin(job.later_out.rows) && job.row_scales == nullptr;
}

// Side is the type of the encoding, and of the token types.
template <class In, class Side, class Out, RowOperation kOperation, bool kTypes>
HWY_NOINLINE void combine_typed(const CombineJob& job) {
  const bool one_row = begin_rows(job);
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
    write_row(as_row<Out>(job.out, r), width, streaming, compute, {job, r});
  }
}

// Token types have a loop of their own only as BERT has them: all of one type, and on their way into a norm.
template <RowOperation kOperation>
HWY_INLINE CombineLoop loop_with_types(const CombineJob& job) {
  if constexpr (kOperation == RowOperation::add && !kBf16Only) {
    if (job.out.type == DType::f32 && job.types.type == job.x.type && job.encoding.type == job.x.type) {
      return with_value_type(job.x.type,
                             []<class T>(T) POSENC_INLINE { return &combine_typed<T, T, float, kOperation, true>; });
    }
  }
  return combine_typed<AnyStored, Any, Any, kOperation, true>;
}

template <RowOperation kOperation>
HWY_INLINE CombineLoop loop_for(const CombineJob& job) {
  if (job.types.given()) return loop_with_types<kOperation>(job);
  return with_weight_type(job.x.type, [&]<class In>(In) POSENC_INLINE {
    return with_output_type(job.out.type, [&]<class Out>(Out) POSENC_INLINE {
      return with_value_type(job.encoding.type, [&]<class Encoding>(Encoding) POSENC_INLINE {
        using Side = std::conditional_t<kOperation == RowOperation::copy, float, Encoding>;
        constexpr bool kToF32 = std::is_same_v<Side, float> && std::is_same_v<Out, float>;
        if constexpr (kIsBlock<In> ? kToF32 && kOperation != RowOperation::multiply : kCommonMix<In, Side, Out>) {
          return &combine_typed<In, Side, Out, kOperation, false>;
        } else {
          return &combine_typed<AnyStored, Any, Any, kOperation, false>;
        }
      });
    });
  });
}

CombineLoop choose_loop(const CombineJob& job) {
  if (job.operation == RowOperation::add) return loop_for<RowOperation::add>(job);
  return job.operation == RowOperation::copy ? loop_for<RowOperation::copy>(job)
                                             : loop_for<RowOperation::multiply>(job);
}

}  // namespace
}  // namespace posenc::detail::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace posenc::detail {
const Kernel<CombineJob, CombineLoop> choose_combine_loop = POSENC_BY_TARGET_WITH_BF16(choose_loop);
const Kernel<BlendJob, BlendLoop> choose_blend_loop = POSENC_BY_TARGET_WITH_BF16(blend_loop_for);
}  // namespace posenc::detail
#endif
