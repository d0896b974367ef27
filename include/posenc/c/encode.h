/* The input layer, as in posenc/encode.h. */
#ifndef POSENC_C_ENCODE_H
#define POSENC_C_ENCODE_H

#include "posenc/c/sinusoid.h"

/* NOLINTBEGIN(modernize-use-using) */
#ifdef __cplusplus
extern "C" {
#endif

enum { POSENC_ADD, POSENC_MULTIPLY, POSENC_CONCAT, POSENC_COMPLEX, POSENC_COMPLEX_PLANES };

typedef struct posenc_dropout { /* it never grows */
  float p;
  uint64_t seed;
  int64_t sequence_offset;
  int64_t token_offset;
  int64_t channel_offset;
} posenc_dropout;

typedef struct posenc_encode_options {
  size_t size;
  int32_t combine;
  float scale;
  posenc_dropout dropout;
  posenc_threads threads;
} posenc_encode_options;

typedef struct posenc_embed_options {
  size_t size;
  int32_t combine;
  float scale;
  posenc_view row_scales;
  posenc_view type_table;
  posenc_view type_ids;
  int32_t has_padding_id;
  int64_t padding_id;
  int32_t has_norm;
  float norm_epsilon;
  posenc_view norm_gain;
  posenc_view norm_bias;
  posenc_view frequencies;
  posenc_view phases;
  posenc_dropout dropout;
  posenc_threads threads;
} posenc_embed_options;

POSENC_API void posenc_encode_options_init(posenc_encode_options* options);
POSENC_API void posenc_embed_options_init(posenc_embed_options* options);

POSENC_API posenc_status posenc_encode(const posenc_row_encoding* encoding, const posenc_positions* positions,
                                       const posenc_view* in, const posenc_view* out,
                                       const posenc_encode_options* options);
POSENC_API posenc_status posenc_embed(const posenc_row_encoding* encoding, const posenc_positions* positions,
                                      const posenc_view* weights, const posenc_view* ids, const posenc_view* out,
                                      const posenc_embed_options* options);

/* These pass this header's sizes to the library: see posenc/c_api.h. */
POSENC_API void posenc_encode_options_init_sized(posenc_encode_options* options, size_t size);
POSENC_API void posenc_embed_options_init_sized(posenc_embed_options* options, size_t size);
#define posenc_encode_options_init(p) posenc_encode_options_init_sized(p, sizeof(posenc_encode_options))
#define posenc_embed_options_init(p) posenc_embed_options_init_sized(p, sizeof(posenc_embed_options))

#ifdef __cplusplus
}
#endif
/* NOLINTEND(modernize-use-using) */

#endif
