/* Tables of either encoding, as in posenc/table.h. */
#ifndef POSENC_C_TABLE_H
#define POSENC_C_TABLE_H

#include "posenc/c/rotary.h"
#include "posenc/c/sinusoid.h"

/* NOLINTBEGIN(modernize-use-using) */
#ifdef __cplusplus
extern "C" {
#endif

typedef struct posenc_table_options {
  size_t size;
  posenc_threads threads;
} posenc_table_options;

POSENC_API void posenc_table_options_init(posenc_table_options* options);

POSENC_API posenc_status posenc_fill_sinusoid_table(const posenc_sinusoid* sinusoid, const posenc_positions* positions,
                                                    const posenc_view* out, const posenc_table_options* options);
POSENC_API posenc_status posenc_fill_rotary_table(const posenc_rotary* rotary, const posenc_positions* positions,
                                                  const posenc_view* cos, const posenc_view* sin,
                                                  const posenc_table_options* options);

/* These pass this header's sizes to the library: see posenc/c_api.h. */
POSENC_API void posenc_table_options_init_sized(posenc_table_options* options, size_t size);
#define posenc_table_options_init(p) posenc_table_options_init_sized(p, sizeof(posenc_table_options))

#ifdef __cplusplus
}
#endif
/* NOLINTEND(modernize-use-using) */

#endif
