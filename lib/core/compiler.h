#pragma once

// All that the library asks of one compiler or another, outside the kernels, which have Highway's macros.

#include <cstdint>

#if defined(__GNUC__) || defined(__clang__)
#define POSENC_COLD [[gnu::cold]]
#define POSENC_NOINLINE [[gnu::noinline]]
#define POSENC_FLATTEN [[gnu::flatten]]  // inlines all that the function calls
#define POSENC_PRINTF(format_index) [[gnu::format(printf, format_index, (format_index) + 1)]]
#define POSENC_ALWAYS_INLINE __attribute__((always_inline))  // also goes before a lambda's body
#else
#define POSENC_COLD
#define POSENC_NOINLINE __declspec(noinline)
#define POSENC_FLATTEN
#define POSENC_PRINTF(format_index)
#define POSENC_ALWAYS_INLINE
#endif

// GCC would load a vector again for each use, and loads are what the row loops are short of.
#if defined(__GNUC__) && !defined(__clang__) && defined(__x86_64__)
#define POSENC_KEEP_IN_REGISTER(raw_vector) asm("" : "+v"(raw_vector))
#else
#define POSENC_KEEP_IN_REGISTER(raw_vector)
#endif

namespace posenc::detail {

// Sets product = a * b, and returns whether that overflows. For a negative factor the answer may be either.
inline bool multiply_overflows(int64_t a, int64_t b, int64_t& product) {
#if defined(__GNUC__) || defined(__clang__)
  return __builtin_mul_overflow(a, b, &product);
#else
  product = static_cast<int64_t>(static_cast<uint64_t>(a) * static_cast<uint64_t>(b));
  return b > 0 && a > INT64_MAX / b;
#endif
}

}  // namespace posenc::detail
