#pragma once

#include "cases/memory.h"

namespace posenc::bench {

// Where a tensor's values lie. All but `misaligned` start on a cache line.
enum class Placement {
  packed,
  misaligned,   // packed, and kMisalignment bytes into a cache line
  padded,       // with a gap after each token, as a slice of packed QKV has
  heads_first,  // [batch, heads, tokens, head_dim] in memory
};

// glibc's malloc puts a large block this many bytes into a page.
inline constexpr int64_t kMisalignment = 16;

// Filled with values in [-1, 1]. Each buffer starts at another offset in its page, as a heap's would.
MutableView buffer(cases::Memory& memory, DType type, const Dims& shape, Placement placement = Placement::packed);

// For a case's name. A placement's is empty, or starts with a comma.
const char* name_of(DType type);
const char* name_of(Placement placement);

bool is_packed(const View& view);
inline int64_t bytes_of(const View& view) { return view.given() ? size_of(view.type, cases::element_count(view)) : 0; }
inline char* data_of(const View& view) { return static_cast<char*>(const_cast<void*>(view.data)); }

}  // namespace posenc::bench
