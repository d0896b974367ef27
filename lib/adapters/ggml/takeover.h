#pragma once

// What the preload library asks of the module that does its work. It loads that only once ggml is running, so that a
// process gets no C++ runtime, or any other library, from the preload before it has loaded its own.

#include "adapters/ggml/node.h"
#include "posenc/export.h"

namespace posenc::ggml {

// Does the calling thread's part of a node, or returns false on every thread.
struct Takeover {
  virtual bool compute(Op op, const void* params, const void* node) const noexcept = 0;

 protected:
  ~Takeover() = default;
};

}  // namespace posenc::ggml

// For the ggml in this library, a handle of dlopen(), which is about to compute this node. It lasts for good. If that
// ggml is not one that posenc knows, the result is null.
extern "C" POSENC_API const posenc::ggml::Takeover* posenc_take_over(void* library, const void* node) noexcept;
