/* Images and video, as in posenc/multimodal.h and resize.h. */
#ifndef POSENC_C_VISION_H
#define POSENC_C_VISION_H

#include "posenc/c/common.h"

/* NOLINTBEGIN(modernize-use-using) */
#ifdef __cplusplus
extern "C" {
#endif

enum { POSENC_VIDEO_FRAMES, POSENC_VIDEO_SECONDS, POSENC_VIDEO_STAMPED };
enum { POSENC_RUN_TEXT, POSENC_RUN_IMAGE, POSENC_RUN_VIDEO, POSENC_RUN_PADDING };
enum { POSENC_ROW_COLUMN, POSENC_COLUMN_ROW, POSENC_FRAME_ROW_COLUMN };
enum { POSENC_BILINEAR, POSENC_BICUBIC };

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

/* These pass this header's sizes to the library: see posenc/c_api.h. */
POSENC_API void posenc_prompt_spec_init_sized(posenc_prompt_spec* spec, size_t size);
POSENC_API void posenc_patch_spec_init_sized(posenc_patch_spec* spec, size_t size);
POSENC_API void posenc_resize_spec_init_sized(posenc_resize_spec* spec, size_t size);
POSENC_API void posenc_prompt_options_init_sized(posenc_prompt_options* options, size_t size);
POSENC_API void posenc_resize_options_init_sized(posenc_resize_options* options, size_t size);
#define posenc_prompt_spec_init(p) posenc_prompt_spec_init_sized(p, sizeof(posenc_prompt_spec))
#define posenc_patch_spec_init(p) posenc_patch_spec_init_sized(p, sizeof(posenc_patch_spec))
#define posenc_resize_spec_init(p) posenc_resize_spec_init_sized(p, sizeof(posenc_resize_spec))
#define posenc_prompt_options_init(p) posenc_prompt_options_init_sized(p, sizeof(posenc_prompt_options))
#define posenc_resize_options_init(p) posenc_resize_options_init_sized(p, sizeof(posenc_resize_options))

#ifdef __cplusplus
}
#endif
/* NOLINTEND(modernize-use-using) */

#endif
