#pragma once

#include <complex>
#include <cstdint>
#include <type_traits>
#include <utility>

namespace posenc {

// IEEE binary16 and bfloat16, as storage.
struct f16 {
  uint16_t bits;
};
struct bf16 {
  uint16_t bits;
};

// q8_0 and q4_0 are ggml's: blocks of 32 values that share an f16 scale. Their shapes and strides count values, in
// whole blocks.
enum class DType : int32_t { f32, f16, bf16, f64, i8, i32, i64, q8_0, q4_0 };

namespace detail {
struct TypeFacts {
  const char* name;
  int16_t bytes;  // of an element, or of a block
  int16_t alignment;
  int16_t block_shift;  // log2 of the values in a block
};
inline constexpr TypeFacts kTypeFacts[] = {{"f32", 4, 4, 0}, {"f16", 2, 2, 0},   {"bf16", 2, 2, 0},
                                           {"f64", 8, 8, 0}, {"i8", 1, 1, 0},    {"i32", 4, 4, 0},
                                           {"i64", 8, 8, 0}, {"q8_0", 34, 2, 5}, {"q4_0", 18, 2, 5}};
constexpr const TypeFacts& facts_of(DType type) { return kTypeFacts[static_cast<int>(type)]; }
}  // namespace detail

// The values in a block: 1, unless the type is quantized.
constexpr int64_t block_size(DType type) { return int64_t{1} << detail::facts_of(type).block_shift; }
// The bytes of an element or a block, and of so many values.
constexpr int64_t size_of(DType type) { return detail::facts_of(type).bytes; }
constexpr int64_t size_of(DType type, int64_t values) {
  return values * size_of(type) >> detail::facts_of(type).block_shift;
}

inline constexpr int kMaxRank = 4;
inline constexpr int64_t kMaxChannels = 65536;

// A shape or its strides, in elements, slowest dimension first.
struct Dims {
  template <class... Int, std::enable_if_t<(std::is_integral_v<Int> && ...), int> = 0>
  constexpr Dims(Int... each) : rank(sizeof...(Int)), values{static_cast<int64_t>(each)...} {
    static_assert(sizeof...(Int) <= kMaxRank, "a view has at most four dimensions");
  }
  constexpr Dims(const int64_t* each, int count) : rank(count), values{} {
    for (int d = 0; d < count && d < kMaxRank; ++d) values[d] = each[d];
  }

  int rank;
  int64_t values[kMaxRank];
};

// Memory that the caller owns. Only the last dimension must be contiguous. A default View means "not given".
struct View {
  View() = default;
  View(const void* first, DType element, const Dims& sizes) : data(first), type(element), rank(sizes.rank) {
    uint64_t stride = 1;  // wraps on sizes that the call will refuse
    for (int d = kMaxRank - 1; d >= 0; --d) {
      if (d >= rank) continue;
      shape[d] = sizes.values[d];
      strides[d] = static_cast<int64_t>(stride);
      stride *= static_cast<uint64_t>(shape[d]);
    }
  }
  View(const void* first, DType element, const Dims& sizes, const Dims& steps) : View(first, element, sizes) {
    for (int d = 0; d < kMaxRank; ++d) strides[d] = steps.values[d];
    if (steps.rank != rank) rank = -1;
  }

  bool given() const { return rank != 0 || data != nullptr; }

  const void* data = nullptr;
  DType type = DType::f32;
  int32_t rank = 0;  // -1 when the shape and the strides differ in length
  int64_t shape[kMaxRank] = {};
  int64_t strides[kMaxRank] = {};
};

// A view that may be written. It serves as an input too.
struct MutableView : View {
  MutableView() = default;
  MutableView(void* first, DType element, const Dims& sizes) : View(first, element, sizes) {}
  MutableView(void* first, DType element, const Dims& sizes, const Dims& steps) : View(first, element, sizes, steps) {}
};

namespace detail {

template <class T>
using ViewOf = std::conditional_t<std::is_const_v<T>, View, MutableView>;

template <class T>
constexpr DType dtype_of() {
  if constexpr (std::is_integral_v<T>) {
    static_assert(std::is_signed_v<T> && sizeof(T) != 2, "integers are int8_t, int32_t or int64_t");
    return sizeof(T) == 1 ? DType::i8 : sizeof(T) == 4 ? DType::i32 : DType::i64;
  } else if constexpr (std::is_same_v<T, f16> || std::is_same_v<T, bf16>) {
    return std::is_same_v<T, f16> ? DType::f16 : DType::bf16;
  } else {
    static_assert(std::is_same_v<T, float> || std::is_same_v<T, double>, "for other types: view(data, DType, shape)");
    return std::is_same_v<T, float> ? DType::f32 : DType::f64;
  }
}

// Turns a view that counts complex numbers into one that counts their parts.
template <class V>
V in_parts(V numbers) {
  const auto twice = [](int64_t& n) { n = static_cast<int64_t>(2 * static_cast<uint64_t>(n)); };
  for (int d = 0; d < numbers.rank && d < kMaxRank; ++d)
    twice(d + 1 < numbers.rank ? numbers.strides[d] : numbers.shape[d]);
  return numbers;
}

template <class T>
detail::ViewOf<T> typed(T* data, const Dims& shape, const Dims* strides) {
  using Element = std::remove_const_t<T>;
  if constexpr (std::is_same_v<Element, std::complex<float>>) {
    return in_parts(strides ? ViewOf<T>(data, DType::f32, shape, *strides) : ViewOf<T>(data, DType::f32, shape));
  } else {
    return strides ? ViewOf<T>(data, dtype_of<Element>(), shape, *strides)
                   : ViewOf<T>(data, dtype_of<Element>(), shape);
  }
}

}  // namespace detail

// A std::complex<float> buffer is seen as floats, with twice the channels.
template <class T>
detail::ViewOf<T> view(T* data, const Dims& shape) {
  return detail::typed(data, shape, nullptr);
}
template <class T>
detail::ViewOf<T> view(T* data, const Dims& shape, const Dims& strides) {
  return detail::typed(data, shape, &strides);
}

// With the element type known only at run time.
template <class T>
detail::ViewOf<T> view(T* data, DType type, const Dims& shape) {
  return {data, type, shape};
}
template <class T>
detail::ViewOf<T> view(T* data, DType type, const Dims& shape, const Dims& strides) {
  return {data, type, shape, strides};
}

// A view of [batch, heads, tokens, channels] or [heads, tokens, channels], as the verbs take it: tokens before heads.
template <class V, std::enable_if_t<std::is_base_of_v<View, V>, int> = 0>
V heads_first(V heads) {
  if (heads.rank < 3 || heads.rank > kMaxRank) return heads;  // the verb refuses it
  std::swap(heads.shape[heads.rank - 3], heads.shape[heads.rank - 2]);
  std::swap(heads.strides[heads.rank - 3], heads.strides[heads.rank - 2]);
  return heads;
}

}  // namespace posenc
