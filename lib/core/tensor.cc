#include "core/tensor.h"

#include <algorithm>
#include <cstdio>

namespace posenc::detail {
namespace {

constexpr StatusCode kInvalid = StatusCode::invalid_argument;

Refused refuse_type(Status& status, const char* name, DType type, Types allowed) {
  char list[64] = "";
  int length = 0;
  for (size_t i = 0; i < std::size(kTypeFacts); ++i) {
    if ((allowed >> i & 1) == 0) continue;
    const char* joint = length == 0 ? "" : allowed >> i == 1 ? " or " : ", ";
    length +=
        std::snprintf(list + length, sizeof list - static_cast<size_t>(length), "%s%s", joint, kTypeFacts[i].name);
  }
  const auto index = static_cast<size_t>(type);
  return refuse(status, kInvalid, "%s has type %s; it must be %s", name,
                index < std::size(kTypeFacts) ? kTypeFacts[index].name : "unknown", list);
}

// Each counts an empty dimension as 1.
double payload_bytes(const View& view) {
  auto bytes = static_cast<double>(size_of(view.type));
  for (int d = 0; d < view.rank; ++d) bytes *= static_cast<double>(std::max<int64_t>(view.shape[d], 1));
  return bytes;
}

double reach_bytes(const View& view) {
  double elements = 1;
  for (int d = 0; d < view.rank; ++d)
    elements += static_cast<double>(std::max<int64_t>(view.shape[d] - 1, 0)) * static_cast<double>(view.strides[d]);
  return elements * static_cast<double>(size_of(view.type));
}

}  // namespace

bool check_pointer(Status& status, const char* name, const void* data, DType type, bool may_be_null) {
  if (data == nullptr && !may_be_null) return refuse(status, kInvalid, "%s is a null pointer", name);
  return reinterpret_cast<uintptr_t>(data) % static_cast<uintptr_t>(facts_of(type).alignment) == 0 ||
         refuse(status, kInvalid, "%s is at %p, which is not aligned for %s", name, data, facts_of(type).name);
}

bool check_view(Status& status, const char* name, const View& view, const Form& form, Tensor& out) {
  if (view.rank < 0) return refuse(status, kInvalid, "%s has a shape and strides of different lengths", name);
  if (view.rank < form.min_rank || view.rank > form.max_rank) {
    return refuse(status, kInvalid, "%s has %d dimensions; it must be %s", name, view.rank, form.text);
  }
  if (!is_among(view.type, form.types)) return refuse_type(status, name, view.type, form.types);
  bool empty = false;
  for (int d = 0; d < view.rank; ++d) {
    empty |= view.shape[d] == 0;
    if (view.shape[d] < 0)
      return refuse(status, kInvalid, "%s.shape[%d] is negative: %" PRId64, name, d, view.shape[d]);
  }
  if (payload_bytes(view) >= kTooManyBytes)
    return refuse(status, kInvalid, "%s has sizes whose product overflows", name);
  for (int d = 0; d < view.rank; ++d) {
    if (view.strides[d] < 0) {
      return refuse(status, kInvalid, "%s.strides[%d] is negative: %" PRId64, name, d, view.strides[d]);
    }
  }
  if (empty) out.bytes = 0;
  const int last = view.rank - 1;
  if (!check_pointer(status, name, view.data, view.type, empty)) return false;
  if (!empty && view.shape[last] > 1 && view.strides[last] != 1) {
    return refuse(status, kInvalid, "%s.strides[%d] is %" PRId64 "; the last dimension must be contiguous", name, last,
                  view.strides[last]);
  }
  return reach_bytes(view) < kTooManyBytes || refuse(status, kInvalid, "%s has strides whose reach overflows", name);
}

bool read_quantized(Status& status, const char* name, const View& view, const Form& form, Tensor& out) {
  if (view.rank < form.min_rank || view.rank > form.max_rank) return check_view(status, name, view, form, out);
  const TypeFacts& facts = facts_of(view.type);
  const int64_t block = block_size(view.type);
  const int last = view.rank - 1;
  View blocks = view;
  int64_t ragged = 0;
  for (int d = 0; d <= last; ++d) {
    int64_t& values = d == last ? blocks.shape[d] : blocks.strides[d];
    if (d == last || view.shape[d] > 1) ragged |= values & (block - 1);
    values >>= facts.block_shift;
  }
  const bool plain = pad_view(blocks, form, out);
  out.shape[kMaxRank - 1] = view.shape[last];
  if (!plain && !check_view(status, name, view, form, out)) return false;
  if (view.shape[last] % block != 0) {
    return refuse(status, kInvalid, "%s has %" PRId64 " channels; they must fill %s's blocks of %" PRId64, name,
                  view.shape[last], facts.name, block);
  }
  return ragged == 0 ||
         refuse(status, kInvalid,
                "%s has a stride that is no multiple of %s's blocks of %" PRId64 "; strides count values", name,
                facts.name, block);
}

Refused refuse_shape(Status& status, const Tensor& tensor, const Tensor& model) {
  int d = kMaxRank - 1;
  while (tensor.shape[d] == model.shape[d]) --d;
  return refuse(status, kInvalid,
                "%s must have the shape of %s, but dimension %d from the end is %" PRId64 ", not %" PRId64, tensor.name,
                model.name, kMaxRank - d, tensor.shape[d], model.shape[d]);
}

Refused refuse_size(Status& status, const Tensor& tensor, int dimension, const char* unit, int64_t wanted) {
  return refuse(status, kInvalid, "%s has %" PRId64 " %s; it must have %" PRId64, tensor.name, tensor.shape[dimension],
                unit, wanted);
}

}  // namespace posenc::detail
