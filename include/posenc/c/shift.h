/* Moving what is already encoded, as in posenc/shift.h. */
#ifndef POSENC_C_SHIFT_H
#define POSENC_C_SHIFT_H

#include "posenc/c/encode.h"
#include "posenc/c/rotary.h"

/* NOLINTBEGIN(modernize-use-using) */
#ifdef __cplusplus
extern "C" {
#endif

typedef struct posenc_shift_options {
  size_t size;
  int32_t combine;
  posenc_view frequencies;
  posenc_view ids;
  posenc_threads threads;
} posenc_shift_options;

POSENC_API void posenc_shift_options_init(posenc_shift_options* options);

POSENC_API posenc_status posenc_shift_sinusoid(const posenc_sinusoid* sinusoid, const posenc_positions* distances,
                                               const posenc_view* in, const posenc_view* out,
                                               const posenc_shift_options* options);
POSENC_API posenc_status posenc_shift_rotary(const posenc_rotary* rotary, const posenc_positions* distances,
                                             const posenc_view* in, const posenc_view* out,
                                             const posenc_shift_options* options);

/* These pass this header's sizes to the library: see posenc/c_api.h. */
POSENC_API void posenc_shift_options_init_sized(posenc_shift_options* options, size_t size);
#define posenc_shift_options_init(p) posenc_shift_options_init_sized(p, sizeof(posenc_shift_options))

#ifdef __cplusplus
}
#endif
/* NOLINTEND(modernize-use-using) */

#endif
