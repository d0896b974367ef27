/* Rotary encodings, as in posenc/rotary.h. */
#ifndef POSENC_C_ROTARY_H
#define POSENC_C_ROTARY_H

#include "posenc/c/common.h"

/* NOLINTBEGIN(modernize-use-using) */
#ifdef __cplusplus
extern "C" {
#endif

enum { POSENC_HALF, POSENC_ADJACENT, POSENC_DEINTERLEAVE };
enum { POSENC_LEADING, POSENC_TRAILING };
enum {
  POSENC_SCHEDULE_NONE,
  POSENC_LINEAR,
  POSENC_DYNAMIC_NTK,
  POSENC_NTK_ALPHA,
  POSENC_YARN,
  POSENC_LLAMA3,
  POSENC_LONGROPE,
  POSENC_PROPORTIONAL
};
enum {
  POSENC_AXES_NONE,
  POSENC_SECTIONED,
  POSENC_INTERLEAVED,
  POSENC_ERNIE,
  POSENC_AXIAL,
  POSENC_PIXTRAL,
  POSENC_LISTED
};

typedef struct posenc_rotary posenc_rotary;

typedef struct posenc_query_scale { /* it never grows */
  double beta;
  int64_t period;
  int64_t offset;
} posenc_query_scale;

typedef struct posenc_rotary_spec {
  size_t size;
  int64_t head_dim;
  int64_t rotary_dim;
  double base;
  int32_t pairing;
  int32_t span;
  int64_t block_dim;

  int32_t schedule;
  double factor;
  int64_t original_length;
  int64_t length;
  double attention_factor;
  double beta_fast;
  double beta_slow;
  int32_t truncate;
  double mscale;
  double mscale_all_dim;
  double low_freq_factor;
  double high_freq_factor;
  double fraction;

  /* Each is null, or holds one value for each pair. */
  const double* short_factors;
  const double* long_factors;
  const double* frequencies;
  const double* divisors;
  const int64_t* pair_axes;

  int32_t axis_layout;
  int64_t section_count;
  int64_t sections[8];
  int32_t reversed;

  double softmax_factor;
  posenc_query_scale query_scale;
  posenc_query_scale unrotated_query_scale;
} posenc_rotary_spec;

POSENC_API void posenc_rotary_spec_init(posenc_rotary_spec* spec);
POSENC_API posenc_status posenc_rotary_create(const posenc_rotary_spec* spec, posenc_rotary** rotary);
POSENC_API void posenc_rotary_destroy(posenc_rotary* rotary);
/* What these return lives as long as the rotary encoding. For a null one they return null, or NaN. */
POSENC_API const posenc_rotary_spec* posenc_rotary_get_spec(const posenc_rotary* rotary);
POSENC_API const double* posenc_rotary_frequencies(const posenc_rotary* rotary);
POSENC_API double posenc_rotary_magnitude(const posenc_rotary* rotary);
POSENC_API double posenc_query_scale_at(posenc_query_scale scale, int64_t position);

/* For rotate and scores: a rotary encoding or, when that is null, borrowed tables. */
typedef struct posenc_rotary_encoding {
  size_t size;
  const posenc_rotary* rotary;
  posenc_view cos;
  posenc_view sin;
  int32_t pairing; /* of the tables; POSENC_UNSET means half */
  int32_t span;    /* of the tables; POSENC_UNSET means leading */
} posenc_rotary_encoding;

POSENC_API void posenc_rotary_encoding_init(posenc_rotary_encoding* encoding, const posenc_rotary* rotary);

/* These pass this header's sizes to the library: see posenc/c_api.h. */
POSENC_API void posenc_rotary_spec_init_sized(posenc_rotary_spec* spec, size_t size);
POSENC_API void posenc_rotary_encoding_init_sized(posenc_rotary_encoding* encoding, size_t size,
                                                  const posenc_rotary* rotary);
#define posenc_rotary_spec_init(p) posenc_rotary_spec_init_sized(p, sizeof(posenc_rotary_spec))
#define posenc_rotary_encoding_init(p, r) posenc_rotary_encoding_init_sized(p, sizeof(posenc_rotary_encoding), r)

#ifdef __cplusplus
}
#endif
/* NOLINTEND(modernize-use-using) */

#endif
