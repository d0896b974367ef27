#pragma once

// Fills a GgufMetadata from what ggml has parsed (CMake: posenc::ggml). See docs/gguf.md.

#include <string>
#include <vector>

#include "posenc/gguf.h"

struct gguf_context;  // of ggml's gguf.h

namespace posenc::ggml {

struct GgufFile {
  const gguf_context* context = nullptr;
  std::string path = {};  // that it was parsed from; in UTF-8 on Windows, as for ggml
};

// Takes a model's one file, or all the files of a split model in order. A gguf_context does not give its tensors'
// values, so the frequency tensors are read from the paths. No other tensor is read, and no vocabulary is copied.
POSENC_API Result<GgufMetadata> metadata_of(const std::vector<GgufFile>& files);

}  // namespace posenc::ggml
