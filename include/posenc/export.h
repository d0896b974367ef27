#pragma once

// Marks the names that the shared library exports. All others are hidden.
#if defined(__GNUC__)
#define POSENC_API __attribute__((visibility("default")))
#else
#define POSENC_API
#endif
