/* Additive encodings, as in posenc/sinusoid.h. */
#ifndef POSENC_C_SINUSOID_H
#define POSENC_C_SINUSOID_H

#include "posenc/c/common.h"

/* NOLINTBEGIN(modernize-use-using) */
#ifdef __cplusplus
extern "C" {
#endif

enum { POSENC_SIN_COS, POSENC_COS_SIN, POSENC_SINES_THEN_COSINES, POSENC_COSINES_THEN_SINES };

typedef struct posenc_sinusoid posenc_sinusoid;

typedef struct posenc_sinusoid_spec {
  size_t size;
  int64_t dim;
  double base;
  int32_t layout;
  double denominator;
  int64_t first_index;
  double scale;
  int32_t pad_odd;
  int64_t offset;
  int32_t has_zero_position;
  int64_t zero_position;
  int64_t grid_count;
  int64_t grid_axes[8];
  int64_t grid_dims[8];
} posenc_sinusoid_spec;

POSENC_API void posenc_sinusoid_spec_init(posenc_sinusoid_spec* spec);
POSENC_API posenc_status posenc_sinusoid_preset(const char* name, int64_t dim, posenc_sinusoid_spec* spec);
POSENC_API const char* posenc_sinusoid_preset_name(int32_t index); /* null past the last */
POSENC_API posenc_status posenc_sinusoid_create(const posenc_sinusoid_spec* spec, posenc_sinusoid** sinusoid);
POSENC_API void posenc_sinusoid_destroy(posenc_sinusoid* sinusoid);

/* For encode and embed: a sinusoid, a borrowed table, or `none`. */
typedef struct posenc_row_encoding {
  size_t size;
  const posenc_sinusoid* sinusoid;
  posenc_view table;
  int64_t table_offset;
  int32_t none; /* 1: there is no encoding, as in Gemma */
} posenc_row_encoding;

POSENC_API void posenc_row_encoding_init(posenc_row_encoding* encoding, const posenc_sinusoid* sinusoid);

/* These pass this header's sizes to the library: see posenc/c_api.h. */
POSENC_API void posenc_sinusoid_spec_init_sized(posenc_sinusoid_spec* spec, size_t size);
POSENC_API void posenc_row_encoding_init_sized(posenc_row_encoding* encoding, size_t size,
                                               const posenc_sinusoid* sinusoid);
#define posenc_sinusoid_spec_init(p) posenc_sinusoid_spec_init_sized(p, sizeof(posenc_sinusoid_spec))
#define posenc_row_encoding_init(p, s) posenc_row_encoding_init_sized(p, sizeof(posenc_row_encoding), s)

#ifdef __cplusplus
}
#endif
/* NOLINTEND(modernize-use-using) */

#endif
