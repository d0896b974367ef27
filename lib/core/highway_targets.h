#pragma once

// Comes before any Highway header. Highway then compiles the targets of core/target.h and no others.
#undef HWY_DISABLED_TARGETS
#define HWY_DISABLED_TARGETS \
  (~(HWY_SSE2 | HWY_AVX2 | HWY_AVX3 | HWY_AVX3_ZEN4 | HWY_NEON_WITHOUT_AES | HWY_NEON | HWY_NEON_BF16))
#undef HWY_DISABLE_CACHE_CONTROL  // it would keep the streaming stores and drop their fence
#ifndef HWY_COMPILE_ALL_ATTAINABLE
#define HWY_COMPILE_ALL_ATTAINABLE
#endif
