#pragma once

#include "core/tensor.h"

namespace posenc::detail {

// For tensors whose byte ranges meet: passes if they are disjoint slices of one buffer.
bool interleave_cleanly(Status& status, const Tensor& out, const Tensor& other);

inline bool apart(Status& status, const Tensor& out, const Tensor& other) {
  const auto a = reinterpret_cast<uintptr_t>(out.data);
  const auto b = reinterpret_cast<uintptr_t>(other.data);
  return other.empty() || out.empty() || a + static_cast<uintptr_t>(out.bytes) <= b ||
         b + static_cast<uintptr_t>(other.bytes) <= a || interleave_cleanly(status, out, other);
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

inline bool same_place(const Tensor& a, const Tensor& b) {
  if (a.data != b.data || a.type != b.type) return false;
  int64_t differences = 0;
  for (int d = 0; d < kMaxRank; ++d) differences |= (a.shape[d] ^ b.shape[d]) | (a.stride[d] ^ b.stride[d]);
  return differences == 0;
}

inline bool in_place_or_apart(Status& status, const Tensor& out, const Tensor& in) {
  return same_place(out, in) || apart(status, out, in);
}

// No two elements share a byte: each stride clears all that the smaller strides reach.
inline bool writable(Status& status, const Tensor& out) {
  if (out.empty()) return true;
  for (int d = 0; d < 3; ++d) {
    if (out.shape[d] == 1) continue;
    int64_t reach = out.width() * size_of(out.type);
    for (int e = 0; e < 3; ++e) {
      if (e != d && out.stride[e] <= out.stride[d]) reach += (out.shape[e] - 1) * out.stride[e];
    }
    if (out.stride[d] < reach) {
      return refuse(status, StatusCode::overlap,
                    "%s overlaps itself: a stride of %" PRId64 " must be at least %" PRId64, out.name,
                    out.stride[d] / size_of(out.type), reach / size_of(out.type));
    }
  }
  return true;
}

}  // namespace posenc::detail
