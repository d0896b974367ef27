#include "core/overlap.h"

namespace posenc::detail {
namespace {

// Modulo `period`, every byte of the tensor lies within this many bytes of its first.
int64_t reach_modulo(const Tensor& tensor, int64_t period) {
  int64_t reach = tensor.row_bytes();
  for (int d = 0; d < 3; ++d) {
    const int64_t stride = tensor.stride_bytes[d];
    if (stride != 0 && stride != period) reach += (tensor.shape[d] - 1) * (stride < period ? stride : stride % period);
  }
  return reach;
}

}  // namespace

bool interleave_cleanly(Status& status, const Tensor& out, const Tensor& other) {
  const auto distance =
      static_cast<int64_t>(reinterpret_cast<uintptr_t>(other.data) - reinterpret_cast<uintptr_t>(out.data));
  for (const Tensor* owner : {&out, &other}) {
    for (int d = 0; d < 3; ++d) {
      const int64_t period = owner->stride_bytes[d];
      if (period == 0) continue;
      const int64_t remainder = distance % period;
      const int64_t gap = remainder < 0 ? remainder + period : remainder;
      if (reach_modulo(out, period) <= gap && reach_modulo(other, period) <= period - gap) return true;
    }
  }
  return refuse(status, StatusCode::overlap,
                "%s overlaps %s, which begins %" PRId64 " bytes from it; only exact in-place use is allowed", out.name,
                other.name, distance);
}

// Each stride must clear all that the smaller strides reach.
bool writable_in_any_order(Status& status, const Tensor& out) {
  for (int d = 0; d < 3; ++d) {
    if (out.shape[d] == 1) continue;
    int64_t reach = out.row_bytes();
    for (int e = 0; e < 3; ++e) {
      if (e != d && out.stride_bytes[e] <= out.stride_bytes[d]) reach += (out.shape[e] - 1) * out.stride_bytes[e];
    }
    if (out.stride_bytes[d] < reach) {
      return refuse(status, StatusCode::overlap,
                    "%s overlaps itself: a stride of %" PRId64 " must be at least %" PRId64, out.name,
                    out.stride_bytes[d] / size_of(out.type) * block_size(out.type),
                    reach / size_of(out.type) * block_size(out.type));
    }
  }
  return true;
}

}  // namespace posenc::detail
