/* posenc for C99. The C++ headers and docs/interface.md say what each field and call means.
 *
 * Each struct that a caller fills starts with its size, so that it can grow: get it from its init function, then set
 * fields. Fields that a caller's header lacks take their defaults. A null options pointer means the defaults, and a
 * view of rank 0 is "not given". A field that the call would ignore is refused. */
#ifndef POSENC_C_API_H
#define POSENC_C_API_H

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
enum { POSENC_SIN_COS, POSENC_COS_SIN, POSENC_SINES_THEN_COSINES, POSENC_COSINES_THEN_SINES };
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
enum { POSENC_ADD, POSENC_MULTIPLY, POSENC_CONCAT, POSENC_COMPLEX, POSENC_COMPLEX_PLANES };
enum { POSENC_UNSET = -1 };
enum { POSENC_NORM_NONE, POSENC_NORM_BEFORE, POSENC_NORM_AFTER };
enum { POSENC_VIDEO_FRAMES, POSENC_VIDEO_SECONDS, POSENC_VIDEO_STAMPED };
enum { POSENC_RUN_TEXT, POSENC_RUN_IMAGE, POSENC_RUN_VIDEO, POSENC_RUN_PADDING };
enum { POSENC_ROW_COLUMN, POSENC_COLUMN_ROW, POSENC_FRAME_ROW_COLUMN };
enum { POSENC_BILINEAR, POSENC_BICUBIC };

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

typedef struct posenc_dropout {
  float p;
  uint64_t seed;
  int64_t sequence_offset;
  int64_t token_offset;
  int64_t channel_offset;
} posenc_dropout;

typedef struct posenc_query_scale {
  double beta;
  int64_t period;
  int64_t offset;
} posenc_query_scale;

typedef struct posenc_reorder_report {
  int64_t duplicates;
  int64_t gaps;
  int64_t unplaced;
} posenc_reorder_report;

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

/* Encodings */

typedef struct posenc_sinusoid posenc_sinusoid;
typedef struct posenc_rotary posenc_rotary;
typedef struct posenc_bias posenc_bias;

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

POSENC_API void posenc_sinusoid_spec_init(posenc_sinusoid_spec* spec);
POSENC_API posenc_status posenc_sinusoid_preset(const char* name, int64_t dim, posenc_sinusoid_spec* spec);
POSENC_API const char* posenc_sinusoid_preset_name(int32_t index); /* null past the last */
POSENC_API posenc_status posenc_sinusoid_create(const posenc_sinusoid_spec* spec, posenc_sinusoid** sinusoid);
POSENC_API void posenc_sinusoid_destroy(posenc_sinusoid* sinusoid);

POSENC_API void posenc_rotary_spec_init(posenc_rotary_spec* spec);
POSENC_API posenc_status posenc_rotary_create(const posenc_rotary_spec* spec, posenc_rotary** rotary);
POSENC_API void posenc_rotary_destroy(posenc_rotary* rotary);
/* What these return lives as long as the rotary encoding. For a null one they return null, or NaN. */
POSENC_API const posenc_rotary_spec* posenc_rotary_get_spec(const posenc_rotary* rotary);
POSENC_API const double* posenc_rotary_frequencies(const posenc_rotary* rotary);
POSENC_API double posenc_rotary_magnitude(const posenc_rotary* rotary);
POSENC_API double posenc_query_scale_at(posenc_query_scale scale, int64_t position);

/* Needs posenc::config. `layer` is -1 for none, `length` 0 for none, and `family` null to go by model_type. */
POSENC_API posenc_status posenc_rotary_from_config(const char* json, size_t bytes, int64_t layer, int64_t length,
                                                   const char* family, posenc_rotary** rotary);

POSENC_API posenc_status posenc_alibi_create(int64_t heads, double max_bias, double scale, posenc_bias** bias);
POSENC_API posenc_status posenc_t5_bias_create(const posenc_view* table, int64_t max_distance, int32_t bidirectional,
                                               posenc_bias** bias);
POSENC_API void posenc_bias_destroy(posenc_bias* bias);

/* For encode and embed: a sinusoid, a borrowed table, or `none`. */
typedef struct posenc_row_encoding {
  size_t size;
  const posenc_sinusoid* sinusoid;
  posenc_view table;
  int64_t table_offset;
  int32_t none; /* 1: there is no encoding, as in Gemma */
} posenc_row_encoding;

/* For rotate and scores: a rotary encoding or, when that is null, borrowed tables. */
typedef struct posenc_rotary_encoding {
  size_t size;
  const posenc_rotary* rotary;
  posenc_view cos;
  posenc_view sin;
  int32_t pairing; /* of the tables; POSENC_UNSET means half */
  int32_t span;    /* of the tables; POSENC_UNSET means leading */
} posenc_rotary_encoding;

/* For attend: exactly one of these. */
typedef struct posenc_attend_encoding {
  size_t size;
  const posenc_rotary_encoding* rotary;
  const posenc_bias* bias;
  int32_t none; /* 1: the keys are already rotated, or the layer has no encoding */
} posenc_attend_encoding;

POSENC_API void posenc_attend_encoding_init(posenc_attend_encoding* encoding);
POSENC_API void posenc_row_encoding_init(posenc_row_encoding* encoding, const posenc_sinusoid* sinusoid);
POSENC_API void posenc_rotary_encoding_init(posenc_rotary_encoding* encoding, const posenc_rotary* rotary);

/* Options */

typedef struct posenc_table_options {
  size_t size;
  posenc_threads threads;
} posenc_table_options;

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

typedef struct posenc_shift_options {
  size_t size;
  int32_t combine;
  posenc_view frequencies;
  posenc_view ids;
  posenc_threads threads;
} posenc_shift_options;

typedef struct posenc_locate_options {
  size_t size;
  int64_t limit;
  posenc_view confidence;
  posenc_threads threads;
} posenc_locate_options;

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

POSENC_API void posenc_table_options_init(posenc_table_options* options);
POSENC_API void posenc_encode_options_init(posenc_encode_options* options);
POSENC_API void posenc_embed_options_init(posenc_embed_options* options);
POSENC_API void posenc_rotate_options_init(posenc_rotate_options* options);
POSENC_API void posenc_store_options_init(posenc_store_options* options);
POSENC_API void posenc_shift_options_init(posenc_shift_options* options);
POSENC_API void posenc_locate_options_init(posenc_locate_options* options);
POSENC_API void posenc_scores_options_init(posenc_scores_options* options);
POSENC_API void posenc_add_bias_options_init(posenc_add_bias_options* options);
POSENC_API void posenc_attend_options_init(posenc_attend_options* options);

/* Operations */

POSENC_API posenc_status posenc_fill_sinusoid_table(const posenc_sinusoid* sinusoid, const posenc_positions* positions,
                                                    const posenc_view* out, const posenc_table_options* options);
POSENC_API posenc_status posenc_fill_rotary_table(const posenc_rotary* rotary, const posenc_positions* positions,
                                                  const posenc_view* cos, const posenc_view* sin,
                                                  const posenc_table_options* options);
POSENC_API posenc_status posenc_encode(const posenc_row_encoding* encoding, const posenc_positions* positions,
                                       const posenc_view* in, const posenc_view* out,
                                       const posenc_encode_options* options);
POSENC_API posenc_status posenc_embed(const posenc_row_encoding* encoding, const posenc_positions* positions,
                                      const posenc_view* weights, const posenc_view* ids, const posenc_view* out,
                                      const posenc_embed_options* options);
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
POSENC_API posenc_status posenc_shift_sinusoid(const posenc_sinusoid* sinusoid, const posenc_positions* distances,
                                               const posenc_view* in, const posenc_view* out,
                                               const posenc_shift_options* options);
POSENC_API posenc_status posenc_shift_rotary(const posenc_rotary* rotary, const posenc_positions* distances,
                                             const posenc_view* in, const posenc_view* out,
                                             const posenc_shift_options* options);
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
POSENC_API posenc_status posenc_locate(const posenc_sinusoid* sinusoid, const posenc_view* rows,
                                       const posenc_view* found, const posenc_locate_options* options);
POSENC_API posenc_status posenc_reorder(const posenc_view* positions, const posenc_view* in, const posenc_view* out,
                                        const posenc_view* workspace, posenc_reorder_report* report);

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

/* Images and video */

typedef struct posenc_patch_grid { /* it never grows */
  int64_t frames;
  int64_t rows;
  int64_t columns;
} posenc_patch_grid;

typedef struct posenc_prompt_run { /* it never grows; the fields that its kind does not use are 0 */
  int32_t kind;
  int64_t tokens;
  posenc_patch_grid grid;
  double seconds_per_frame;
} posenc_prompt_run;

typedef struct posenc_prompt_spec {
  size_t size;
  int64_t merge;
  int32_t video_time;
  double tokens_per_second;
} posenc_prompt_spec;

typedef struct posenc_patch_spec {
  size_t size;
  int32_t axes;
  int64_t merge;
  int64_t first;
  double extent;
  int64_t leading_tokens;
  int64_t trailing_tokens;
} posenc_patch_spec;

typedef struct posenc_resize_spec {
  size_t size;
  int32_t filter;
  int32_t align_corners;
  int32_t antialias;
  int64_t merge;
  int64_t leading_tokens;
} posenc_resize_spec;

typedef struct posenc_prompt_options {
  size_t size;
  int64_t first;
} posenc_prompt_options;

typedef struct posenc_resize_options {
  size_t size;
  posenc_threads threads;
} posenc_resize_options;

POSENC_API void posenc_prompt_spec_init(posenc_prompt_spec* spec);
POSENC_API void posenc_patch_spec_init(posenc_patch_spec* spec);
POSENC_API void posenc_resize_spec_init(posenc_resize_spec* spec);
POSENC_API void posenc_prompt_options_init(posenc_prompt_options* options);
POSENC_API void posenc_resize_options_init(posenc_resize_options* options);

POSENC_API posenc_status posenc_prompt_positions(const posenc_prompt_spec* spec, const posenc_prompt_run* runs,
                                                 int64_t run_count, const posenc_view* out, int64_t* decode_offset,
                                                 const posenc_prompt_options* options);
POSENC_API posenc_status posenc_patch_positions(const posenc_patch_spec* spec, const posenc_patch_grid* grid,
                                                const posenc_view* out);
POSENC_API posenc_status posenc_resize_grid(const posenc_resize_spec* spec, const posenc_patch_grid* from,
                                            const posenc_patch_grid* to, const posenc_view* in, const posenc_view* out,
                                            const posenc_resize_options* options);

/* A model's whole scheme, as in posenc/scheme.h. It needs posenc::config. All that a scheme gives lives as long as it
 * does. These two structs are the library's to fill, and may grow. */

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

/* What the names above stand for. The macros tell the library how large this header's structs are, and keep a real
 * position from being truncated. Called without the macros, as a binding does, an init function writes only the fields
 * that its struct first had. */

POSENC_API void posenc_sinusoid_spec_init_sized(posenc_sinusoid_spec* spec, size_t size);
POSENC_API void posenc_rotary_spec_init_sized(posenc_rotary_spec* spec, size_t size);
POSENC_API void posenc_table_options_init_sized(posenc_table_options* options, size_t size);
POSENC_API void posenc_encode_options_init_sized(posenc_encode_options* options, size_t size);
POSENC_API void posenc_embed_options_init_sized(posenc_embed_options* options, size_t size);
POSENC_API void posenc_rotate_options_init_sized(posenc_rotate_options* options, size_t size);
POSENC_API void posenc_store_options_init_sized(posenc_store_options* options, size_t size);
POSENC_API void posenc_shift_options_init_sized(posenc_shift_options* options, size_t size);
POSENC_API void posenc_locate_options_init_sized(posenc_locate_options* options, size_t size);
POSENC_API void posenc_scores_options_init_sized(posenc_scores_options* options, size_t size);
POSENC_API void posenc_add_bias_options_init_sized(posenc_add_bias_options* options, size_t size);
POSENC_API void posenc_attend_options_init_sized(posenc_attend_options* options, size_t size);
POSENC_API void posenc_prompt_spec_init_sized(posenc_prompt_spec* spec, size_t size);
POSENC_API void posenc_patch_spec_init_sized(posenc_patch_spec* spec, size_t size);
POSENC_API void posenc_resize_spec_init_sized(posenc_resize_spec* spec, size_t size);
POSENC_API void posenc_prompt_options_init_sized(posenc_prompt_options* options, size_t size);
POSENC_API void posenc_resize_options_init_sized(posenc_resize_options* options, size_t size);
POSENC_API void posenc_attend_encoding_init_sized(posenc_attend_encoding* encoding, size_t size);
POSENC_API void posenc_row_encoding_init_sized(posenc_row_encoding* encoding, size_t size,
                                               const posenc_sinusoid* sinusoid);
POSENC_API void posenc_rotary_encoding_init_sized(posenc_rotary_encoding* encoding, size_t size,
                                                  const posenc_rotary* rotary);
POSENC_API posenc_status posenc_rotary_from_config_sized(size_t spec_size, const char* json, size_t bytes,
                                                         int64_t layer, int64_t length, const char* family,
                                                         posenc_rotary** rotary);
POSENC_API posenc_status posenc_scheme_from_config_sized(size_t spec_size, const char* json, size_t bytes,
                                                         int64_t length, const char* family, posenc_scheme** scheme);
POSENC_API posenc_positions posenc_starting_at_real(double first);
POSENC_API posenc_positions posenc_constant_real(double position);

#define posenc_sinusoid_spec_init(p) posenc_sinusoid_spec_init_sized(p, sizeof(posenc_sinusoid_spec))
#define posenc_rotary_spec_init(p) posenc_rotary_spec_init_sized(p, sizeof(posenc_rotary_spec))
#define posenc_table_options_init(p) posenc_table_options_init_sized(p, sizeof(posenc_table_options))
#define posenc_encode_options_init(p) posenc_encode_options_init_sized(p, sizeof(posenc_encode_options))
#define posenc_embed_options_init(p) posenc_embed_options_init_sized(p, sizeof(posenc_embed_options))
#define posenc_rotate_options_init(p) posenc_rotate_options_init_sized(p, sizeof(posenc_rotate_options))
#define posenc_store_options_init(p) posenc_store_options_init_sized(p, sizeof(posenc_store_options))
#define posenc_shift_options_init(p) posenc_shift_options_init_sized(p, sizeof(posenc_shift_options))
#define posenc_locate_options_init(p) posenc_locate_options_init_sized(p, sizeof(posenc_locate_options))
#define posenc_scores_options_init(p) posenc_scores_options_init_sized(p, sizeof(posenc_scores_options))
#define posenc_add_bias_options_init(p) posenc_add_bias_options_init_sized(p, sizeof(posenc_add_bias_options))
#define posenc_attend_options_init(p) posenc_attend_options_init_sized(p, sizeof(posenc_attend_options))
#define posenc_prompt_spec_init(p) posenc_prompt_spec_init_sized(p, sizeof(posenc_prompt_spec))
#define posenc_patch_spec_init(p) posenc_patch_spec_init_sized(p, sizeof(posenc_patch_spec))
#define posenc_resize_spec_init(p) posenc_resize_spec_init_sized(p, sizeof(posenc_resize_spec))
#define posenc_prompt_options_init(p) posenc_prompt_options_init_sized(p, sizeof(posenc_prompt_options))
#define posenc_resize_options_init(p) posenc_resize_options_init_sized(p, sizeof(posenc_resize_options))
#define posenc_attend_encoding_init(p) posenc_attend_encoding_init_sized(p, sizeof(posenc_attend_encoding))
#define posenc_row_encoding_init(p, s) posenc_row_encoding_init_sized(p, sizeof(posenc_row_encoding), s)
#define posenc_rotary_encoding_init(p, r) posenc_rotary_encoding_init_sized(p, sizeof(posenc_rotary_encoding), r)
#define posenc_rotary_from_config(...) posenc_rotary_from_config_sized(sizeof(posenc_rotary_spec), __VA_ARGS__)
#define posenc_scheme_from_config(...) posenc_scheme_from_config_sized(sizeof(posenc_rotary_spec), __VA_ARGS__)
#define POSENC_BY_TYPE(name, x) ((1 ? 1 : (x)) / 2 > 0 ? name##_real((double)(x)) : (name)((int64_t)(x)))
#define posenc_starting_at(first) POSENC_BY_TYPE(posenc_starting_at, first)
#define posenc_constant(position) POSENC_BY_TYPE(posenc_constant, position)

#ifdef __cplusplus
}
#endif
/* NOLINTEND(modernize-use-using) */

#endif
