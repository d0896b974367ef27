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
#include "kernels/codecs/q4_0-inl.h"
#include "kernels/codecs/q8_0-inl.h"

HWY_BEFORE_NAMESPACE();
namespace posenc::detail::HWY_NAMESPACE {

// Each calls visit(T{}) with the format's C++ type.
template <class Visit>
HWY_INLINE auto with_value_type(DType type, const Visit& visit) {
  if (HWY_LIKELY(type == DType::f32)) return visit(float{});
  return type == DType::f16 ? visit(f16{}) : visit(bf16{});
}

template <class Visit>
HWY_INLINE auto with_block_type(DType type, const Visit& visit) {
  return type == DType::q8_0 ? visit(BlockQ8{}) : visit(BlockQ4{});
}

template <class Visit>
HWY_INLINE auto with_cached_type(DType type, const Visit& visit) {
  return block_size(type) > 1 ? with_block_type(type, visit) : with_value_type(type, visit);
}

template <class Visit>
HWY_INLINE auto with_weight_type(DType type, const Visit& visit) {
  return HWY_UNLIKELY(type == DType::i8) ? visit(int8_t{}) : with_cached_type(type, visit);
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
struct AnyStored {};  // the same for weights and caches, which may also be int8 or quantized

// Models keep to one 16-bit format, so a mix has loops of its own unless it holds both.
template <class... T>
inline constexpr bool kCommonMix =
    !(std::disjunction_v<std::is_same<T, f16>...> && std::disjunction_v<std::is_same<T, bf16>...>);

struct AnyRow {
  char* data;
  DType type;
};
struct AnyStoredRow : AnyRow {};

// What load() and store() take: a pointer to T, or for Any, a pointer and a type.
template <class T>
HWY_INLINE auto as_row(const char* data, DType type) {
  if constexpr (std::is_same_v<T, Any>) {
    return AnyRow{const_cast<char*>(data), type};
  } else if constexpr (std::is_same_v<T, AnyStored>) {
    return AnyStoredRow{{const_cast<char*>(data), type}};
  } else {
    return reinterpret_cast<T*>(const_cast<char*>(data));
  }
}

template <class T>
HWY_INLINE auto as_row(const Rows& rows, int64_t r) {
  return as_row<T>(rows.row(r), rows.type);
}

// The bytes of so many values, of T or, for Any and AnyStored, of `type`.
template <class T>
constexpr int64_t bytes_of(int64_t values, DType type = {}) {
  if constexpr (std::is_empty_v<T>) return size_of(type, values);
  return values * int64_t{sizeof(T)} / (kIsBlock<T> ? kBlockValues : 1);
}

// The same row from a later value on, which starts a block.
template <class T>
HWY_INLINE const T* advanced(const T* row, int64_t values) {
  return row + (kIsBlock<T> ? block_of(values) : values);
}

template <class T, class Where>
HWY_INLINE VF load(const T* row, Where where) {
  return Codec<T>::decode(row, where);
}
template <class Where>
HWY_INLINE VF load(AnyRow row, Where where) {
  return with_value_type(row.type,
                         [&]<class T>(T) POSENC_INLINE { return load(as_row<T>(row.data, row.type), where); });
}
inline HWY_NOINLINE VF load(AnyStoredRow row, Partial where) {
  return with_weight_type(row.type, [&]<class T>(T) POSENC_INLINE {
    const T* values = as_row<T>(row.data, row.type);
    const bool whole = where.count == kLanes && (!kIsBlock<T> || where.at % kLanes == 0);
    return whole ? load(values, Whole{where.at}) : load(values, where);
  });
}
HWY_INLINE VF load(AnyStoredRow row, Whole where) {
  return HWY_LIKELY(row.type <= DType::bf16) ? load(AnyRow{row}, where) : load(row, Partial{where.at, kLanes});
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

}  // namespace posenc::detail::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
