#pragma once

// Comes before any Highway header. Highway then compiles the targets of core/target.h and no others.

#include "core/target.h"

#define POSENC_OR_TARGET(name, target, ...) | HWY_##target
#undef HWY_DISABLED_TARGETS
#define HWY_DISABLED_TARGETS (~(0 POSENC_TARGETS(POSENC_OR_TARGET, )))
#undef HWY_DISABLE_CACHE_CONTROL  // it would keep the streaming stores and drop their fence
#ifndef HWY_COMPILE_ALL_ATTAINABLE
#define HWY_COMPILE_ALL_ATTAINABLE
#endif
