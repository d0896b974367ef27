/* Rotating and storing heads, as in posenc/rotate.h, store.h and plan.h. */
#ifndef POSENC_C_ROTATE_H
#define POSENC_C_ROTATE_H

#include "posenc/c/rotary.h"

/* NOLINTBEGIN(modernize-use-using) */
#ifdef __cplusplus
extern "C" {
#endif

enum { POSENC_NORM_NONE, POSENC_NORM_BEFORE, POSENC_NORM_AFTER };

typedef struct posenc_rotate_options {
  size_t size;
  int32_t inverse;
  float scale;
  int32_t norm;
  float norm_epsilon;
  float norm_gain_offset;
  posenc_view norm_gain;
  posenc_view slots;
  posenc_threads threads;
} posenc_rotate_options;

typedef struct posenc_store_options {
  size_t size;
  float scale;
  int32_t norm;
  float norm_epsilon;
  float norm_gain_offset;
  posenc_view norm_gain;
  posenc_view slots;
  posenc_threads threads;
} posenc_store_options;

POSENC_API void posenc_rotate_options_init(posenc_rotate_options* options);
POSENC_API void posenc_store_options_init(posenc_store_options* options);

POSENC_API posenc_status posenc_rotate(const posenc_rotary_encoding* encoding, const posenc_positions* positions,
                                       const posenc_view* in, const posenc_view* out,
                                       const posenc_rotate_options* options);
/* `inverse` and `threads` come from q_options. k_options must have the same `inverse`, and the same
 * `threads` or the default. */
POSENC_API posenc_status posenc_rotate_qk(const posenc_rotary_encoding* encoding, const posenc_positions* positions,
                                          const posenc_view* q_in, const posenc_view* q_out, const posenc_view* k_in,
                                          const posenc_view* k_out, const posenc_rotate_options* q_options,
                                          const posenc_rotate_options* k_options);
POSENC_API posenc_status posenc_store(const posenc_view* in, const posenc_view* out,
                                      const posenc_store_options* options);

/* Plans. Each create takes the arguments of its verb, but for the threads. */

typedef struct posenc_rotate_plan posenc_rotate_plan;

typedef struct posenc_rotate_buffers { /* it never grows */
  const void* in;
  void* out;
  const void* gain;
} posenc_rotate_buffers;

POSENC_API posenc_status posenc_rotate_plan_create(const posenc_rotary_encoding* encoding,
                                                   const posenc_positions* positions, const posenc_view* in,
                                                   const posenc_view* out, const posenc_rotate_options* options,
                                                   posenc_rotate_plan** plan);
POSENC_API posenc_status posenc_rotate_qk_plan_create(const posenc_rotary_encoding* encoding,
                                                      const posenc_positions* positions, const posenc_view* q_in,
                                                      const posenc_view* q_out, const posenc_view* k_in,
                                                      const posenc_view* k_out, const posenc_rotate_options* q_options,
                                                      const posenc_rotate_options* k_options,
                                                      posenc_rotate_plan** plan);
/* For a plan of one tensor, q has its buffers and k is null. Null threads mean the default. */
POSENC_API posenc_status posenc_rotate_plan_run(const posenc_rotate_plan* plan, const posenc_rotate_buffers* q,
                                                const posenc_rotate_buffers* k, const posenc_threads* threads);
POSENC_API void posenc_rotate_plan_destroy(posenc_rotate_plan* plan);

/* These pass this header's sizes to the library: see posenc/c_api.h. */
POSENC_API void posenc_rotate_options_init_sized(posenc_rotate_options* options, size_t size);
POSENC_API void posenc_store_options_init_sized(posenc_store_options* options, size_t size);
#define posenc_rotate_options_init(p) posenc_rotate_options_init_sized(p, sizeof(posenc_rotate_options))
#define posenc_store_options_init(p) posenc_store_options_init_sized(p, sizeof(posenc_store_options))

#ifdef __cplusplus
}
#endif
/* NOLINTEND(modernize-use-using) */

#endif
