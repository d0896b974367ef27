/* Recovering positions and order, as in posenc/locate.h. */
#ifndef POSENC_C_LOCATE_H
#define POSENC_C_LOCATE_H

#include "posenc/c/sinusoid.h"

/* NOLINTBEGIN(modernize-use-using) */
#ifdef __cplusplus
extern "C" {
#endif

typedef struct posenc_locate_options {
  size_t size;
  int64_t limit;
  posenc_view confidence;
  posenc_threads threads;
} posenc_locate_options;

typedef struct posenc_reorder_report { /* it never grows */
  int64_t duplicates;
  int64_t gaps;
  int64_t unplaced;
} posenc_reorder_report;

POSENC_API void posenc_locate_options_init(posenc_locate_options* options);

POSENC_API posenc_status posenc_locate(const posenc_sinusoid* sinusoid, const posenc_view* rows,
                                       const posenc_view* found, const posenc_locate_options* options);
POSENC_API posenc_status posenc_reorder(const posenc_view* positions, const posenc_view* in, const posenc_view* out,
                                        const posenc_view* workspace, posenc_reorder_report* report);

/* These pass this header's sizes to the library: see posenc/c_api.h. */
POSENC_API void posenc_locate_options_init_sized(posenc_locate_options* options, size_t size);
#define posenc_locate_options_init(p) posenc_locate_options_init_sized(p, sizeof(posenc_locate_options))

#ifdef __cplusplus
}
#endif
/* NOLINTEND(modernize-use-using) */

#endif
