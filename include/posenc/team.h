#pragma once

#include <cstdint>

namespace posenc::detail {

// An engine's threads, as one of them sees them. They all run at once.
struct Team {
  int index;
  int count;
  void* scratch;  // shared
  int64_t scratch_bytes;
  void (*barrier)(void* pool);
  void* pool;
};

}  // namespace posenc::detail
