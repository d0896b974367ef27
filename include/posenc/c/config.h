/* The reader of config.json, as in posenc/config.h and scheme.h. It needs posenc::config. */
#ifndef POSENC_C_CONFIG_H
#define POSENC_C_CONFIG_H

#include "posenc/c/attend.h"
#include "posenc/c/rotary.h"
#include "posenc/c/sinusoid.h"
#include "posenc/c/vision.h"

/* NOLINTBEGIN(modernize-use-using) */
#ifdef __cplusplus
extern "C" {
#endif

/* `layer` is -1 for none, `length` 0 for none, and `family` null to go by model_type. */
POSENC_API posenc_status posenc_rotary_from_config(const char* json, size_t bytes, int64_t layer, int64_t length,
                                                   const char* family, posenc_rotary** rotary);

/* A model's whole scheme. All that it gives lives as long as it does. The two structs after it are the library's to
 * fill, and may grow. */

typedef struct posenc_scheme posenc_scheme;

typedef struct posenc_stack {
  const char* path;
  const char* model_type;
  int32_t is_encoder;
  int64_t first_position;
  int32_t skips_masked;
  const posenc_patch_spec* patches; /* null for a stack of tokens */
  const posenc_sinusoid* sinusoid;  /* or null */
  int64_t table_rows;               /* 0: there is no learned table */
  int64_t table_offset;
  const posenc_resize_spec* resize; /* null: there is no learned grid */
  posenc_patch_grid grid;
  int32_t has_padding_id;
  int64_t padding_id;
  int64_t layer_count;
} posenc_stack;

typedef struct posenc_layer_scheme {
  int32_t attends;
  const posenc_rotary* rotary; /* or null */
  const posenc_bias* alibi;    /* or null */
  int64_t t5_buckets;          /* 0: there is no T5 bias */
  int64_t t5_heads;
  int64_t t5_max_distance;
  int32_t t5_bidirectional;
  int32_t t5_shared;
  int32_t causal;
  int64_t window;
  int64_t chunk;
  posenc_query_scale query_scale;
} posenc_layer_scheme;

/* `length` is 0 for none, and `family` null to go by model_type. */
POSENC_API posenc_status posenc_scheme_from_config(const char* json, size_t bytes, int64_t length, const char* family,
                                                   posenc_scheme** scheme);
POSENC_API void posenc_scheme_destroy(posenc_scheme* scheme);
/* Each returns null where there is none. */
POSENC_API const posenc_stack* posenc_scheme_stack(const posenc_scheme* scheme, int64_t stack);
POSENC_API const posenc_layer_scheme* posenc_scheme_layer(const posenc_scheme* scheme, int64_t stack, int64_t layer);
POSENC_API const posenc_prompt_spec* posenc_scheme_prompt(const posenc_scheme* scheme);
POSENC_API const char* posenc_scheme_left_out(const posenc_scheme* scheme, int64_t index);
POSENC_API const char* posenc_scheme_note(const posenc_scheme* scheme, int64_t index);

/* These pass this header's sizes to the library: see posenc/c_api.h. */
POSENC_API posenc_status posenc_rotary_from_config_sized(size_t spec_size, const char* json, size_t bytes,
                                                         int64_t layer, int64_t length, const char* family,
                                                         posenc_rotary** rotary);
POSENC_API posenc_status posenc_scheme_from_config_sized(size_t spec_size, const char* json, size_t bytes,
                                                         int64_t length, const char* family, posenc_scheme** scheme);
#define posenc_rotary_from_config(...) posenc_rotary_from_config_sized(sizeof(posenc_rotary_spec), __VA_ARGS__)
#define posenc_scheme_from_config(...) posenc_scheme_from_config_sized(sizeof(posenc_rotary_spec), __VA_ARGS__)

#ifdef __cplusplus
}
#endif
/* NOLINTEND(modernize-use-using) */

#endif
