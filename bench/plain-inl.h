// The plain loops of one ISA. Highway converts with the ISA's own instructions where it has them.

#if defined(POSENC_BENCH_PLAIN_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef POSENC_BENCH_PLAIN_INL_H
#undef POSENC_BENCH_PLAIN_INL_H
#else
#define POSENC_BENCH_PLAIN_INL_H
#endif

#include <hwy/contrib/math/math-inl.h>
#include <hwy/highway.h>

#include <algorithm>
#include <cmath>
#include <type_traits>

#include "loops.h"

HWY_BEFORE_NAMESPACE();
namespace posenc::bench::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;
using Floats = hn::ScalableTag<float>;
inline constexpr auto kLanes = static_cast<int64_t>(hn::MaxLanes(Floats()));
static_assert(kPlainMultiple % (2 * kLanes) == 0);

template <class T>
HWY_INLINE hn::Vec<Floats> load(const T* from) {
  if constexpr (std::is_same_v<T, float>) {
    return hn::LoadU(Floats(), from);
  } else {
    return hn::PromoteTo(Floats(), hn::LoadU(hn::Rebind<T, Floats>(), from));
  }
}

template <class T>
HWY_INLINE void store(hn::Vec<Floats> v, T* to) {
  if constexpr (std::is_same_v<T, float>) {
    hn::StoreU(v, Floats(), to);
  } else {
    hn::StoreU(hn::DemoteTo(hn::Rebind<T, Floats>(), v), hn::Rebind<T, Floats>(), to);
  }
}

template <class T>
HWY_INLINE void copy(const T* from, T* to, int64_t count) {
  const hn::Rebind<T, Floats> d;
  for (int64_t i = 0; i < count; i += kLanes) hn::StoreU(hn::LoadU(d, from + i), d, to + i);
}

template <class T>
HWY_INLINE void rotate_half(const T* in, T* out, const float* table, int64_t head_dim) {
  const int64_t pairs = head_dim / 2;
  for (int64_t i = 0; i < pairs; i += kLanes) {
    const auto a = load(in + i);
    const auto b = load(in + pairs + i);
    const auto cos = load(table + i);
    const auto sin = load(table + pairs + i);
    store(hn::NegMulAdd(b, sin, hn::Mul(a, cos)), out + i);
    store(hn::MulAdd(a, sin, hn::Mul(b, cos)), out + pairs + i);
  }
}

template <class T>
HWY_INLINE void rotate_adjacent(const T* in, T* out, const float* table, int64_t head_dim) {
  for (int64_t i = 0; i < head_dim; i += kLanes) {
    const auto x = load(in + i);
    const auto swapped = hn::Reverse2(Floats(), x);
    store(hn::NegMulAdd(swapped, load(table + head_dim + i), hn::Mul(x, load(table + i))), out + i);
  }
}

// In place, the second half waits on the stack until the pairs that it would overwrite have been read.
template <class T>
HWY_INLINE void rotate_deinterleaving(const T* in, T* out, const float* table, int64_t head_dim) {
  constexpr int64_t kMostPairs = 512;           // posenc's own limit for this pairing
  HWY_ALIGN char room[kMostPairs * sizeof(T)];  // an array of Highway's 16-bit types would be zeroed for each head
  T* waiting = reinterpret_cast<T*>(room);
  const int64_t pairs = head_dim / 2;
  T* seconds = in == out ? waiting : out + pairs;
  for (int64_t i = 0; i < pairs; i += kLanes) {
    const auto lower = load(in + 2 * i);
    const auto upper = load(in + 2 * i + kLanes);
    const auto a = hn::ConcatEven(Floats(), upper, lower);
    const auto b = hn::ConcatOdd(Floats(), upper, lower);
    const auto cos = load(table + i);
    const auto sin = load(table + pairs + i);
    store(hn::NegMulAdd(b, sin, hn::Mul(a, cos)), out + i);
    store(hn::MulAdd(a, sin, hn::Mul(b, cos)), seconds + i);
  }
  if (in == out) copy(waiting, out + pairs, pairs);
}

template <class T, Pairing kPairing>
void rotate_heads(const RotationJob& given) {
  const RotationJob job = given;  // a copy, or every store would make the compiler read the fields again
  const auto* in = static_cast<const T*>(job.in);
  auto* out = static_cast<T*>(job.out);
  for (int64_t token = 0; token < job.tokens; ++token) {
    const float* table = job.table + token * job.head_dim * (kPairing == Pairing::adjacent ? 2 : 1);
    for (int64_t head = 0; head < job.heads; ++head, in += job.head_dim, out += job.head_dim) {
      if constexpr (kPairing == Pairing::half) rotate_half(in, out, table, job.head_dim);
      if constexpr (kPairing == Pairing::adjacent) rotate_adjacent(in, out, table, job.head_dim);
      if constexpr (kPairing == Pairing::deinterleave) rotate_deinterleaving(in, out, table, job.head_dim);
    }
  }
}

template <class T, Combine kCombine>
void combine_rows(const InputLayerJob& given) {
  const InputLayerJob job = given;
  const auto scale = hn::Set(Floats(), job.scale);
  const int64_t out_width = kCombine == Combine::concat ? job.width + job.table_width : job.width;
  auto* out = static_cast<T*>(job.out);
  for (int64_t row = 0; row < job.batch * job.tokens;) {
    for (int64_t token = 0; token < job.tokens; ++token, ++row, out += out_width) {
      const T* in = static_cast<const T*>(job.rows) + (job.ids != nullptr ? job.ids[row] : row) * job.width;
      const T* table = static_cast<const T*>(job.table) + token * job.table_width;
      for (int64_t i = 0; i < job.width; i += kLanes) {
        const auto x = load(in + i);
        if constexpr (kCombine == Combine::add) store(hn::MulAdd(x, scale, load(table + i)), out + i);
        if constexpr (kCombine == Combine::multiply) store(hn::Mul(hn::Mul(x, scale), load(table + i)), out + i);
        if constexpr (kCombine == Combine::concat) store(hn::Mul(x, scale), out + i);
      }
      if constexpr (kCombine == Combine::concat) copy(table, out + job.width, job.table_width);
    }
  }
}

inline void fill_rows(const TableJob& given) {
  const TableJob job = given;
  for (int64_t token = 0; token < job.tokens; ++token) {
    const auto position = hn::Set(Floats(), static_cast<float>(token));
    for (int64_t i = 0; i < job.width / 2; i += kLanes) {
      auto sin = hn::Zero(Floats());
      auto cos = hn::Zero(Floats());
      hn::SinCos(Floats(), hn::Mul(position, load(job.frequencies + i)), sin, cos);
      hn::StoreInterleaved2(sin, cos, Floats(), job.out + token * job.width + 2 * i);
    }
  }
}

inline void softmax(float* scores, int64_t count) {
  const Floats d;
  auto peaks = load(scores);
  for (int64_t i = kLanes; i < count; i += kLanes) peaks = hn::Max(peaks, load(scores + i));
  peaks = hn::MaxOfLanes(d, peaks);
  auto totals = hn::Zero(d);
  for (int64_t i = 0; i < count; i += kLanes) {
    store(hn::Exp(d, hn::Sub(load(scores + i), peaks)), scores + i);
    totals = hn::Add(totals, load(scores + i));
  }
  const auto factor = hn::Div(hn::Set(d, 1), hn::SumOfLanes(d, totals));
  for (int64_t i = 0; i < count; i += kLanes) store(hn::Mul(load(scores + i), factor), scores + i);
}

// Both passes go through the cache once, in order.
inline void attend_heads(const AttentionJob& given) {
  const AttentionJob job = given;
  const auto for_each_row = [&](const void* cache, const auto& visit) HWY_ATTR {
    const auto* row = static_cast<const hwy::float16_t*>(cache);
    const int64_t group = job.heads / job.key_heads;
    for (int64_t key = 0; key < job.key_count; ++key) {
      for (int64_t first = 0; first < job.heads; first += group, row += job.head_dim) {
        for (int64_t h = first; h < first + group; ++h)
          visit(row, h * job.head_dim, job.scores[h * job.key_count + key]);
      }
    }
  };
  const float scale = 1 / std::sqrt(static_cast<float>(job.head_dim));
  for_each_row(job.keys, [&](const hwy::float16_t* key, int64_t head, float& score) HWY_ATTR {
    auto even = hn::Zero(Floats());
    auto odd = hn::Zero(Floats());
    for (int64_t i = 0; i < job.head_dim; i += 2 * kLanes) {
      even = hn::MulAdd(load(key + i), load(job.query + head + i), even);
      odd = hn::MulAdd(load(key + i + kLanes), load(job.query + head + i + kLanes), odd);
    }
    score = scale * hn::ReduceSum(Floats(), hn::Add(even, odd));
  });
  for (int64_t h = 0; h < job.heads; ++h) softmax(job.scores + h * job.key_count, job.key_count);
  std::fill_n(job.out, job.heads * job.head_dim, 0.0F);
  for_each_row(job.values, [&](const hwy::float16_t* value, int64_t head, float weight) HWY_ATTR {
    for (int64_t i = 0; i < job.head_dim; i += kLanes)
      store(hn::MulAdd(hn::Set(Floats(), weight), load(value + i), load(job.out + head + i)), job.out + head + i);
  });
}

template <class T>
Loop<RotationJob> rotation_loop(Pairing pairing) {
  if (pairing == Pairing::half) return rotate_heads<T, Pairing::half>;
  return pairing == Pairing::adjacent ? rotate_heads<T, Pairing::adjacent> : rotate_heads<T, Pairing::deinterleave>;
}

inline Loop<RotationJob> choose_rotation(DType type, Pairing pairing) {
  if (type == DType::f32) return rotation_loop<float>(pairing);
  return type == DType::f16 ? rotation_loop<hwy::float16_t>(pairing) : rotation_loop<hwy::bfloat16_t>(pairing);
}

template <class T>
Loop<InputLayerJob> input_layer_loop(Combine combine) {
  if (combine == Combine::add) return combine_rows<T, Combine::add>;
  return combine == Combine::multiply ? combine_rows<T, Combine::multiply> : combine_rows<T, Combine::concat>;
}

inline Loop<InputLayerJob> choose_input_layer(DType type, Combine combine) {
  if (type == DType::f32) return input_layer_loop<float>(combine);
  return type == DType::f16 ? input_layer_loop<hwy::float16_t>(combine) : input_layer_loop<hwy::bfloat16_t>(combine);
}

}  // namespace posenc::bench::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
