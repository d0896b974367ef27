#pragma once

#include "core/tensor.h"

namespace posenc::detail {

// For tensors whose byte ranges meet: passes if they are disjoint slices of one buffer.
POSENC_COLD bool interleave_cleanly(Status& status, const Tensor& out, const Tensor& other);

inline bool ranges_apart(const void* a, int64_t a_bytes, const void* b, int64_t b_bytes) {
  const auto a_first = reinterpret_cast<uintptr_t>(a);
  const auto b_first = reinterpret_cast<uintptr_t>(b);
  return a_first + static_cast<uintptr_t>(a_bytes) <= b_first || b_first + static_cast<uintptr_t>(b_bytes) <= a_first;
}

inline bool apart(Status& status, const Tensor& out, const Tensor& other) {
  return other.empty() || out.empty() || ranges_apart(out.data, out.bytes, other.data, other.bytes) ||
         interleave_cleanly(status, out, other);
}

template <class... Tensors>
bool apart_from_all(Status& status, const Tensor& out, const Tensors&... others) {
  return (apart(status, out, others) && ...);
}

inline bool same_view(const View& a, const View& b) {
  if (&a == &b) return true;
  if (a.data != b.data || a.type != b.type || a.rank != b.rank) return false;
  int64_t differences = 0;
  for (int d = 0; d < kMaxRank; ++d) differences |= (a.shape[d] ^ b.shape[d]) | (a.strides[d] ^ b.strides[d]);
  return differences == 0;
}

inline bool same_layout(const Tensor& a, const Tensor& b) {
  if (a.type != b.type) return false;
  int64_t differences = 0;
  for (int d = 0; d < kMaxRank; ++d) differences |= (a.shape[d] ^ b.shape[d]) | (a.stride_bytes[d] ^ b.stride_bytes[d]);
  return differences == 0;
}

inline bool same_place(const Tensor& a, const Tensor& b) { return a.data == b.data && same_layout(a, b); }

inline bool in_place_or_apart(Status& status, const Tensor& out, const Tensor& in) {
  return same_place(out, in) || apart(status, out, in);
}

POSENC_COLD bool writable_in_any_order(Status& status, const Tensor& out);

// No two elements share a byte.
inline bool writable(Status& status, const Tensor& out) {
  return out.row_major || out.empty() || writable_in_any_order(status, out);
}

}  // namespace posenc::detail
