#pragma once

// All that the library asks of one compiler or another, outside the kernels, which have Highway's macros.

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
#define POSENC_KEEP_IN_MEMORY(array) asm("" : "+m"(array))  // else it would take a vector apart with shuffles
#else
#define POSENC_KEEP_IN_REGISTER(raw_vector)
#define POSENC_KEEP_IN_MEMORY(array)
#endif
