/* Relative biases, scores and attention, as in posenc/bias.h, scores.h and attend.h. */
#ifndef POSENC_C_ATTEND_H
#define POSENC_C_ATTEND_H

#include "posenc/c/rotary.h"

/* NOLINTBEGIN(modernize-use-using) */
#ifdef __cplusplus
extern "C" {
#endif

typedef struct posenc_bias posenc_bias;

POSENC_API posenc_status posenc_alibi_create(int64_t heads, double max_bias, double scale, posenc_bias** bias);
POSENC_API posenc_status posenc_t5_bias_create(const posenc_view* table, int64_t max_distance, int32_t bidirectional,
                                               posenc_bias** bias);
POSENC_API void posenc_bias_destroy(posenc_bias* bias);

/* For attend: exactly one of these. */
typedef struct posenc_attend_encoding {
  size_t size;
  const posenc_rotary_encoding* rotary;
  const posenc_bias* bias;
  int32_t none; /* 1: the keys are already rotated, or the layer has no encoding */
} posenc_attend_encoding;

typedef struct posenc_scores_options {
  size_t size;
  float scale;
  posenc_threads threads;
} posenc_scores_options;

typedef struct posenc_add_bias_options {
  size_t size;
  posenc_threads threads;
} posenc_add_bias_options;

typedef struct posenc_attend_options {
  size_t size;
  int32_t has_scale; /* 0: the encoding's default */
  float scale;
  int32_t has_query_scale; /* likewise */
  posenc_query_scale query_scale;
  int32_t causal; /* 0, 1, or POSENC_UNSET for the encoding's default */
  int64_t window;
  posenc_view lengths;
  posenc_view mask;
  float soft_cap;
  posenc_view sinks;
  posenc_view workspace;
  posenc_threads threads;
} posenc_attend_options;

POSENC_API void posenc_attend_encoding_init(posenc_attend_encoding* encoding);
POSENC_API void posenc_scores_options_init(posenc_scores_options* options);
POSENC_API void posenc_add_bias_options_init(posenc_add_bias_options* options);
POSENC_API void posenc_attend_options_init(posenc_attend_options* options);

POSENC_API posenc_status posenc_scores(const posenc_rotary_encoding* encoding, const posenc_positions* key_positions,
                                       const posenc_view* queries, const posenc_view* keys, const posenc_view* out,
                                       const posenc_scores_options* options);
POSENC_API posenc_status posenc_add_bias(const posenc_bias* bias, const posenc_positions* query_positions,
                                         const posenc_positions* key_positions, const posenc_view* in,
                                         const posenc_view* out, const posenc_add_bias_options* options);
POSENC_API posenc_status posenc_attend(const posenc_attend_encoding* encoding, const posenc_positions* query_positions,
                                       const posenc_positions* key_positions, const posenc_view* queries,
                                       const posenc_view* keys, const posenc_view* values, const posenc_view* out,
                                       const posenc_attend_options* options);
POSENC_API int64_t posenc_attend_workspace_bytes(const posenc_view* out, int64_t keys);

/* These pass this header's sizes to the library: see posenc/c_api.h. */
POSENC_API void posenc_attend_encoding_init_sized(posenc_attend_encoding* encoding, size_t size);
POSENC_API void posenc_scores_options_init_sized(posenc_scores_options* options, size_t size);
POSENC_API void posenc_add_bias_options_init_sized(posenc_add_bias_options* options, size_t size);
POSENC_API void posenc_attend_options_init_sized(posenc_attend_options* options, size_t size);
#define posenc_attend_encoding_init(p) posenc_attend_encoding_init_sized(p, sizeof(posenc_attend_encoding))
#define posenc_scores_options_init(p) posenc_scores_options_init_sized(p, sizeof(posenc_scores_options))
#define posenc_add_bias_options_init(p) posenc_add_bias_options_init_sized(p, sizeof(posenc_add_bias_options))
#define posenc_attend_options_init(p) posenc_attend_options_init_sized(p, sizeof(posenc_attend_options))

#ifdef __cplusplus
}
#endif
/* NOLINTEND(modernize-use-using) */

#endif
