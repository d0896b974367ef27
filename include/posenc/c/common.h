/* What every call shares: its status, views, positions and threads. Also the version and the targets. */
#ifndef POSENC_C_COMMON_H
#define POSENC_C_COMMON_H

#include <stddef.h>
#include <stdint.h>

#include "posenc/export.h"

/* NOLINTBEGIN(modernize-use-using) */
#ifdef __cplusplus
extern "C" {
#endif

enum {
  POSENC_OK,
  POSENC_INVALID_ARGUMENT,
  POSENC_OUT_OF_RANGE,
  POSENC_OVERLAP,
  POSENC_UNSUPPORTED,
  POSENC_BAD_CONFIG,
  POSENC_NO_ROTARY,
  POSENC_OUT_OF_MEMORY
};
enum { POSENC_F32, POSENC_F16, POSENC_BF16, POSENC_F64, POSENC_I8, POSENC_I32, POSENC_I64, POSENC_Q8_0, POSENC_Q4_0 };
enum {
  POSENC_POSITIONS_STARTING_AT,
  POSENC_POSITIONS_CONSTANT,
  POSENC_POSITIONS_OF,
  POSENC_POSITIONS_AXES,
  POSENC_POSITIONS_STARTING_AT_REAL, /* only their functions can make these two */
  POSENC_POSITIONS_CONSTANT_REAL
};
enum { POSENC_THREADS_AUTOMATIC, POSENC_THREADS_OPENMP, POSENC_THREADS_PART };
enum { POSENC_UNSET = -1 };

/* These value types never grow, so they have no size field. */

typedef struct posenc_status {
  int32_t code;
  char message[252];
} posenc_status;

typedef struct posenc_view {
  const void* data;
  int32_t type;
  int32_t rank;
  int64_t shape[4];
  int64_t strides[4];
} posenc_view;

typedef struct posenc_positions {
  int32_t kind;
  int64_t first;
  posenc_view values;
} posenc_positions;

typedef struct posenc_threads { /* serial is part 0 of 1 */
  int32_t kind;
  int32_t index;
  int32_t count;
} posenc_threads;

/* Null strides mean contiguous. */
POSENC_API posenc_view posenc_make_view(const void* data, int32_t type, int32_t rank, const int64_t* shape,
                                        const int64_t* strides);
POSENC_API posenc_view posenc_heads_first(posenc_view heads);
/* These two take a real number too. */
POSENC_API posenc_positions posenc_starting_at(int64_t first);
POSENC_API posenc_positions posenc_constant(int64_t position);
POSENC_API posenc_positions posenc_positions_of(posenc_view values);
POSENC_API posenc_positions posenc_positions_axes(posenc_view values);

POSENC_API const char* posenc_version(void);
POSENC_API const char* posenc_isa(int32_t index, int32_t* supported); /* best first; null past the last */
POSENC_API posenc_status posenc_active_isa(const char** name);
POSENC_API posenc_status posenc_set_isa(const char* name);

/* These keep a real position from being truncated. `1 ? 1 : (x)` is a 1 of x's type that does not evaluate x, and
 * half of it is above 0 only if that type is real. */
POSENC_API posenc_positions posenc_starting_at_real(double first);
POSENC_API posenc_positions posenc_constant_real(double position);
#define POSENC_BY_TYPE(name, x) ((1 ? 1 : (x)) / 2 > 0 ? name##_real((double)(x)) : (name)((int64_t)(x)))
#define posenc_starting_at(first) POSENC_BY_TYPE(posenc_starting_at, first)
#define posenc_constant(position) POSENC_BY_TYPE(posenc_constant, position)

#ifdef __cplusplus
}
#endif
/* NOLINTEND(modernize-use-using) */

#endif
