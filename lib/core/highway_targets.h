#pragma once

// Comes before any Highway header. Highway then compiles the targets of core/target.h and no others.

#include "core/target.h"

// Only Highway's headers are used, under a name of their own, so a host may link any version of it.
#define hwy posenc_hwy
#undef HWY_HEADER_ONLY  // core/target.cc has the one function that the headers call

#ifdef POSENC_WITHOUT_AVX512  // for the linter, and for a slow test build on a CPU that could not run it
#define POSENC_LEFT_OUT (HWY_AVX3 | HWY_AVX3_ZEN4)
#else
#define POSENC_LEFT_OUT 0
#endif
#define POSENC_OR_TARGET(name, target, ...) | HWY_##target
#undef HWY_DISABLED_TARGETS
#define HWY_DISABLED_TARGETS (~(0 POSENC_TARGETS(POSENC_OR_TARGET, )) | POSENC_LEFT_OUT)
#undef HWY_DISABLE_CACHE_CONTROL  // it would keep the streaming stores and drop their fence
#ifndef HWY_COMPILE_ALL_ATTAINABLE
#define HWY_COMPILE_ALL_ATTAINABLE
#endif
