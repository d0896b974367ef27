/* posenc for C99. The C++ headers and docs/interface.md say what each field and call means.
 *
 * Each struct that a caller fills starts with its size, so that it can grow: get it from its init function, then set
 * fields. Fields that a caller's header lacks take their defaults. A null options pointer means the defaults, and a
 * view of rank 0 is "not given". A field that the call would ignore is refused.
 *
 * Each init function, and each reader of a config, is also a macro that tells the library how large this header's
 * structs are. Called without the macro, as a binding does, it writes only the fields that its struct first had. */
#ifndef POSENC_C_API_H
#define POSENC_C_API_H

#include "posenc/c/attend.h"
#include "posenc/c/common.h"
#include "posenc/c/config.h"
#include "posenc/c/encode.h"
#include "posenc/c/locate.h"
#include "posenc/c/rotary.h"
#include "posenc/c/rotate.h"
#include "posenc/c/shift.h"
#include "posenc/c/sinusoid.h"
#include "posenc/c/table.h"
#include "posenc/c/vision.h"

#endif
