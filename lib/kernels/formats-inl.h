// The list of codecs, and loads and stores of a row whose format is known at compile time or only at run time.

#if defined(POSENC_FORMATS_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef POSENC_FORMATS_INL_H
#undef POSENC_FORMATS_INL_H
#else
#define POSENC_FORMATS_INL_H
#endif

#include "kernels/codecs/bf16-inl.h"
#include "kernels/codecs/f16-inl.h"
#include "kernels/codecs/f32-inl.h"
#include "kernels/codecs/i8-inl.h"

HWY_BEFORE_NAMESPACE();
namespace posenc::detail::HWY_NAMESPACE {

// Each calls visit(T{}) with the format's C++ type.
template <class Visit>
HWY_INLINE auto with_value_type(DType type, const Visit& visit) {
  if (HWY_LIKELY(type == DType::f32)) return visit(float{});
  return type == DType::f16 ? visit(f16{}) : visit(bf16{});
}

template <class Visit>
HWY_INLINE auto with_weight_type(DType type, const Visit& visit) {
  return HWY_UNLIKELY(type == DType::i8) ? visit(int8_t{}) : with_value_type(type, visit);
}

template <class Visit>
HWY_INLINE auto with_output_type(DType type, const Visit& visit) {
  if constexpr (kBf16Only) {
    return visit(bf16{});
  } else {
    return with_value_type(type, visit);
  }
}

// In place of a format's type, for a loop that asks for the codec at each vector. One such loop serves every mix of
// formats that has no loop of its own, so a new format adds to the code and does not multiply it.
struct Any {};

// Models keep to one 16-bit format, so a mix has loops of its own unless it holds both.
template <class... T>
inline constexpr bool kCommonMix = !((std::is_same_v<T, f16> || ...) && (std::is_same_v<T, bf16> || ...));

struct AnyRow {
  char* data;
  DType type;
};

// What load() and store() take: a pointer to T, or for Any, a pointer and a type.
template <class T>
HWY_INLINE auto as_row(const char* data, DType type) {
  if constexpr (std::is_same_v<T, Any>) {
    return AnyRow{const_cast<char*>(data), type};
  } else {
    return reinterpret_cast<T*>(const_cast<char*>(data));
  }
}

template <class T>
HWY_INLINE auto as_row(const Rows& rows, int64_t r) {
  return as_row<T>(rows.row(r), rows.type);
}

template <class T, class Where>
HWY_INLINE VF load(const T* row, Where where) {
  return Codec<T>::decode(row, where);
}
template <class Where>
HWY_INLINE VF load(AnyRow row, Where where) {
  return with_weight_type(row.type,
                          [&]<class T>(T) POSENC_INLINE { return load(as_row<T>(row.data, row.type), where); });
}

template <class T, class Where>
HWY_INLINE void store(VF v, T* row, Where where, bool streaming = false) {
  Codec<T>::encode(v, row, where, streaming);
}
template <class Where>
HWY_INLINE void store(VF v, AnyRow row, Where where, bool streaming = false) {
  with_output_type(row.type,
                   [&]<class T>(T) POSENC_INLINE { store(v, as_row<T>(row.data, row.type), where, streaming); });
}

template <class T, class Where>
HWY_INLINE void store_two(Pair v, T* row, Where where_a, Where where_b, bool streaming) {
  Codec<T>::encode_two(v, row, where_a, where_b, streaming);
}
template <class Where>
HWY_INLINE void store_two(Pair v, AnyRow row, Where where_a, Where where_b, bool streaming) {
  with_output_type(row.type, [&]<class T>(T) POSENC_INLINE {
    store_two(v, as_row<T>(row.data, row.type), where_a, where_b, streaming);
  });
}

// Writes a vector of firsts and one of seconds as pairs that lie side by side.
template <class Row, class Where>
HWY_INLINE void store_zipped(VF a, VF b, Row row, Where where, bool streaming) {
  store_two(zip(a, b), row, zipped(where, 0), zipped(where, 1), streaming);
}

// A vector of firsts and one of seconds.
template <Channels kChannels, class T, class Where>
HWY_INLINE Pair load_pairs(const T* row, int64_t partner, Where where) {
  if constexpr (kChannels == Channels::adjacent) {
    return unzip(in_register(load(row, zipped(where, 0))), in_register(load(row, zipped(where, 1))));
  } else {
    return {in_register(load(row, where)), in_register(load(row + partner, where))};
  }
}

// The one way that kernels prefetch: while a loop takes kVectors vectors from `at` on, it fetches the same part of a
// row that comes later. The pace is a Lookahead's.
template <int64_t kVectors>
HWY_INLINE void prefetch(const char* later_row, int64_t at, int64_t pace_bytes) {
  const char* first = later_row + ((at * pace_bytes) >> 4);
  for (int64_t i = 0; 16 * i < kVectors * kLanes; ++i) hwy::Prefetch(first + i * pace_bytes);
}

// At the pace of a row of T, with one request for each cache line.
template <int64_t kVectors, class T>
HWY_INLINE void prefetch(const T* later_row, int64_t at) {
  constexpr int64_t kFloatVectors = (kVectors * int64_t{sizeof(T)} + 3) / 4;
  prefetch<kFloatVectors>(reinterpret_cast<const char*>(later_row + at), 0, kLineBytes);
}
template <int64_t kVectors>
HWY_INLINE void prefetch(AnyRow later_row, int64_t at) {
  prefetch<kVectors>(later_row.data, at, 16 * size_of(later_row.type));
}

// The lookaheads of one row of a job.
class RowPrefetcher {
 public:
  HWY_INLINE RowPrefetcher(const Lookahead& in, const Lookahead& out, int64_t r)
      : in_(in.rows.given() ? in.rows.row(r) : nullptr),
        out_(out.rows.given() ? out.rows.row(r) : nullptr),
        in_pace_(in.pace_bytes),
        out_pace_(out.pace_bytes) {}

  template <int64_t kVectors>
  HWY_INLINE void fetch(int64_t at) const {
    if (HWY_LIKELY(in_ == nullptr)) return;
    prefetch<kVectors>(in_, at, in_pace_);
    if (out_ != nullptr) prefetch<kVectors>(out_, at, out_pace_);
  }

 private:
  const char* in_;
  const char* out_;
  int64_t in_pace_;
  int64_t out_pace_;
};

}  // namespace posenc::detail::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
