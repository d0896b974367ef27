#pragma once

#include <cstdint>
#include <iterator>

#include "core/refuse.h"
#include "core/rows.h"
#include "posenc/view.h"

namespace posenc::detail {

// A set of element types, a bit for each.
using Types = unsigned;
constexpr Types bit(DType type) { return 1U << static_cast<int>(type); }
constexpr bool is_among(DType type, Types types) {
  return static_cast<unsigned>(type) < 32 && (types & bit(type)) != 0;
}
inline constexpr Types kAnyType = (1U << std::size(kTypeFacts)) - 1;
inline constexpr Types kValues = [] {
  Types values = 0;
  for (size_t i = 0; i < std::size(kTypeFacts); ++i) values |= kTypeFacts[i].is_value ? 1U << i : 0;
  return values;
}();
inline constexpr Types kFloat = bit(DType::f32);
inline constexpr Types kWeights = kValues | bit(DType::i8);
inline constexpr Types kIntegers = bit(DType::i32) | bit(DType::i64);
inline constexpr Types kNumbers = kIntegers | bit(DType::f32) | bit(DType::f64);

// What an argument may look like.
struct Form {
  Types types;
  int min_rank;
  int max_rank;
  const char* text;
};

inline constexpr Form kTokenRows{kValues, 2, 3, "[batch, tokens, channels] or [tokens, channels]"};
inline constexpr Form kComplexPlanes{kValues, 4, 4, "[2, batch, tokens, channels]"};
inline constexpr Form kHeads{kValues, 3, 4, "[batch, tokens, heads, channels] or [tokens, heads, channels]"};

// A view that passed its checks, padded in front to four dimensions. It has no initializers, because zeroing one
// costs as much as checking it; Tensor{} is the absent one.
struct Tensor {
  const char* name;
  char* data;
  DType type;
  bool streaming;
  int64_t shape[kMaxRank];
  int64_t stride[kMaxRank];  // bytes; 0 where the size is 1
  int64_t bytes;             // from the first byte to past the last; 0 when empty

  int64_t width() const { return shape[3]; }
  bool empty() const { return bytes == 0; }
  int64_t payload() const { return empty() ? 0 : shape[0] * shape[1] * shape[2] * shape[3] * size_of(type); }

  // Field by field: a plain copy uses vector loads, which stall on the stores that just filled `other`.
  void alias(const char* own_name, const Tensor& other) {
    name = own_name;
    data = other.data;
    type = other.type;
    streaming = other.streaming;
    bytes = other.bytes;
    shape[0] = other.shape[0], stride[0] = other.stride[0];
    shape[1] = other.shape[1], stride[1] = other.stride[1];
    shape[2] = other.shape[2], stride[2] = other.stride[2];
    shape[3] = other.shape[3], stride[3] = other.stride[3];
  }

  // The rows that begin at [i, j, k] and run along dimension `along`.
  Rows rows(int64_t i, int64_t j, int64_t k, int along = 2) const {
    return {data + i * stride[0] + j * stride[1] + k * stride[2], stride[along], type, streaming};
  }
  Rows rows_at(const int64_t* index) const { return {data, stride[2], type, false, index}; }
};

POSENC_COLD Refused explain_bad_view(Status& status, const char* name, const View& view, const Form& form);
POSENC_COLD Refused refuse_size(Status& status, const Tensor& tensor, int dimension, const char* unit, int64_t wanted);

inline bool read(Status& status, const char* name, const View& view, const Form& form, Tensor& out) {
  if (view.rank < form.min_rank || view.rank > form.max_rank || !is_among(view.type, form.types)) {
    return explain_bad_view(status, name, view, form);
  }
  const int64_t size = size_of(view.type);
  int64_t payload = size;
  int64_t bytes = size;
  bool bad = false;
  for (int d = 0; d < kMaxRank; ++d) {
    const int from = d - (kMaxRank - view.rank);
    out.shape[d] = 1;
    out.stride[d] = 0;
    if (from < 0) continue;
    const int64_t n = view.shape[from];
    const int64_t stride = view.strides[from];
    out.shape[d] = n;
    bad |= (n | stride) < 0;
    if (n == 0) payload = 0;
    if (n <= 1) continue;
    int64_t reach = 0;
    bad |= __builtin_mul_overflow(stride, size, &out.stride[d]) || __builtin_mul_overflow(payload, n, &payload) ||
           __builtin_mul_overflow(out.stride[d], n - 1, &reach) || __builtin_add_overflow(bytes, reach, &bytes);
  }
  out.name = name;
  out.data = const_cast<char*>(static_cast<const char*>(view.data));
  out.type = view.type;
  out.streaming = false;
  out.bytes = payload == 0 ? 0 : bytes;
  bad |= payload != 0 && (view.data == nullptr || (out.shape[3] > 1 && out.stride[3] != size));
  bad |= (reinterpret_cast<uintptr_t>(view.data) & static_cast<uintptr_t>(size - 1)) != 0;
  return !bad || explain_bad_view(status, name, view, form);
}

// Leaves `out` absent when the view is not given.
inline bool read_optional(Status& status, const char* name, const View& view, const Form& form, Tensor& out) {
  if (view.given()) return read(status, name, view, form, out);
  out = {};
  return true;
}

// `unit` names the dimension in the plural, such as "tokens".
inline bool has_size(Status& status, const Tensor& tensor, int dimension, const char* unit, int64_t wanted) {
  return tensor.shape[dimension] == wanted || refuse_size(status, tensor, dimension, unit, wanted);
}

inline bool has_width(Status& status, const Tensor& tensor, int64_t wanted) {
  return has_size(status, tensor, 3, "channels", wanted);
}

POSENC_COLD Refused refuse_shape(Status& status, const Tensor& tensor, const Tensor& model);

inline bool has_shape(Status& status, const Tensor& tensor, const Tensor& model) {
  int64_t differences = 0;
  for (int d = 0; d < kMaxRank; ++d) differences |= tensor.shape[d] ^ model.shape[d];
  return differences == 0 || refuse_shape(status, tensor, model);
}

inline bool within_channel_limit(Status& status, const Tensor& tensor) {
  return tensor.width() <= kMaxChannels ||
         refuse(status, StatusCode::unsupported, "%s has %" PRId64 " channels; the limit is %" PRId64, tensor.name,
                tensor.width(), kMaxChannels);
}

}  // namespace posenc::detail
