// The loops of blend.h. combine.cc compiles them, since each file that includes Highway costs the build five seconds.

#if defined(POSENC_BLEND_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef POSENC_BLEND_INL_H
#undef POSENC_BLEND_INL_H
#else
#define POSENC_BLEND_INL_H
#endif

#include "kernels/blend.h"
#include "kernels/prefetch-inl.h"

HWY_BEFORE_NAMESPACE();
namespace posenc::detail::HWY_NAMESPACE {

// The rows of a job, in any number.
struct AnyTerms {
  const char* const* rows;
  const float* weights;
  int64_t count;

  HWY_INLINE explicit AnyTerms(const BlendJob& job) : rows(job.rows), weights(job.weights), count(job.count) {}

  template <class Visit>
  HWY_INLINE void after_first(const Visit& visit) const {
    for (int64_t r = 1; r < count; ++r) visit(r);
  }
};

// Those of a bilinear output, or of a cubic's axis. They stay in registers, which is a quarter faster.
struct FourTerms {
  const char* rows[4] = {};
  float weights[4] = {};

  HWY_INLINE explicit FourTerms(const BlendJob& job) {
    unrolled<4>([&](auto r) POSENC_INLINE { rows[r] = job.rows[r], weights[r] = job.weights[r]; });
  }

  template <class Visit>
  HWY_INLINE void after_first(const Visit& visit) const {
    unrolled<3>([&](auto i) POSENC_INLINE { visit(i + 1); });
  }
};

// The sums at two places of the row, which share the fetch of each term's weight and address.
template <class In, class Terms, class Where>
HWY_INLINE Pair sum_terms(const Terms& terms, DType type, Where a, Where b) {
  const auto first = as_row<In>(terms.rows[0], type);
  const VF first_weight = hn::Set(Floats(), terms.weights[0]);
  Pair sums{hn::Mul(first_weight, load(first, a)), hn::Mul(first_weight, load(first, b))};
  terms.after_first([&](int64_t r) POSENC_INLINE {
    const auto row = as_row<In>(terms.rows[r], type);
    const VF weight = hn::Set(Floats(), terms.weights[r]);
    sums = {hn::MulAdd(weight, load(row, a), sums.a), hn::MulAdd(weight, load(row, b), sums.b)};
  });
  return sums;
}

// For a row that is shorter than two vectors. The second place repeats the first.
inline void blend_short(const BlendJob& job) {
  for (int64_t at = 0; at < job.width; at += kLanes) {
    const Partial where{at, HWY_MIN(kLanes, job.width - at)};
    store(sum_terms<Any>(AnyTerms(job), job.type, where, where).a, as_row<Any>(job.out.data, job.out.type), where);
  }
}

template <class In, class Out, class Terms>
void blend_long(const BlendJob& job) {
  // Copies, which the stores cannot alias.
  const Terms terms(job);
  const auto out = as_row<Out>(job.out.data, job.out.type);
  const bool streaming = job.out.streaming;
  const int64_t width = job.width;
  const auto step = [&](int64_t at, bool streams) POSENC_INLINE {
    const Whole a{at};
    const Whole b{at + kLanes};
    store_two(sum_terms<In>(terms, {}, a, b), out, a, b, streams);
  };
  int64_t at = 0;
  if constexpr (!std::is_same_v<Out, Any>) {
    // Fetching a row that the loop reads anyway costs less than a branch.
    const Out* const later = as_row<Out>(job.later_out != nullptr ? job.later_out : job.rows[0], {});
    for (const int64_t end = streaming ? 0 : round_down(width, 2 * kLanes); at < end; at += 2 * kLanes) {
      prefetch<2>(later, at);
      step(at, false);
    }
  }
  // A ragged row's last step overlaps the one before it.
  for (; at < width; at += 2 * kLanes) step(HWY_MIN(at, width - 2 * kLanes), streaming);
}

inline BlendLoop blend_loop_for(const BlendJob& job) {
  if (job.width < 2 * kLanes) return blend_short;
  return with_value_type(job.type, [&]<class In>(In) POSENC_INLINE {
    return with_output_type(job.out.type, [&]<class Out>(Out) POSENC_INLINE {
      // The baseline has no 16-bit conversions, so there such a loop would be large and gain little.
      constexpr bool kSlow = HWY_TARGET == HWY_SSE2 && (sizeof(In) == 2 || sizeof(Out) == 2);
      if constexpr (kCommonMix<In, Out> && !kSlow) {
        if (job.count == 4) return &blend_long<In, Out, FourTerms>;
      }
      return &blend_long<In, Any, AnyTerms>;
    });
  });
}

}  // namespace posenc::detail::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
