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
inline constexpr Types kValues = bit(DType::f32) | bit(DType::f16) | bit(DType::bf16);
inline constexpr Types kQuantized = bit(DType::q8_0) | bit(DType::q4_0);
inline constexpr Types kCached = kValues | kQuantized;  // what a cache may hold
inline constexpr Types kUnquantized = ((1U << std::size(kTypeFacts)) - 1) & ~kQuantized;
inline constexpr Types kFloat = bit(DType::f32);
inline constexpr Types kWeights = kCached | bit(DType::i8);
inline constexpr Types kIntegers = bit(DType::i32) | bit(DType::i64);
inline constexpr Types kNumbers = kIntegers | bit(DType::f32) | bit(DType::f64);

// What an argument may look like.
struct Form {
  Types types;
  int min_rank;
  int max_rank;
  const char* text;  // the shape, as refusals give it
};

inline constexpr Form kTokenRows{kValues, 2, 3, "[batch, tokens, channels] or [tokens, channels]"};
inline constexpr Form kComplexPlanes{kValues, 4, 4, "[2, batch, tokens, channels]"};
inline constexpr Form kHeads{kValues, 3, 4, "[batch, tokens, heads, channels] or [tokens, heads, channels]"};
inline constexpr Form kScores{kValues, 3, 4, "[batch, queries, heads, keys] or [queries, heads, keys]"};
inline constexpr Form kCachedHeads{kCached, 3, 4, kHeads.text};

// A view that passed its checks, padded in front to four dimensions. It has no initializers, because zeroing one
// costs as much as checking it; Tensor{} is the absent one.
struct Tensor {
  const char* name;
  char* data;
  DType type;
  bool row_major;  // each stride clears all that the later dimensions reach
  bool streaming;  // write around the caches
  int64_t shape[kMaxRank];
  int64_t stride_bytes[kMaxRank];  // 0 where the size is 1
  int64_t bytes;                   // from the first byte to past the last; 0 when empty

  int64_t width() const { return shape[3]; }
  int64_t row_bytes() const { return size_of(type, width()); }
  bool empty() const { return bytes == 0; }
  // The bytes of its elements, without the gaps between rows.
  int64_t payload() const { return empty() ? 0 : shape[0] * shape[1] * shape[2] * row_bytes(); }

  // Field by field: a plain copy uses vector loads, which stall on the stores that just filled `other`.
  void alias(const char* own_name, const Tensor& other) {
    name = own_name;
    data = other.data;
    type = other.type;
    row_major = other.row_major;
    streaming = false;
    bytes = other.bytes;
    shape[0] = other.shape[0], stride_bytes[0] = other.stride_bytes[0];
    shape[1] = other.shape[1], stride_bytes[1] = other.stride_bytes[1];
    shape[2] = other.shape[2], stride_bytes[2] = other.stride_bytes[2];
    shape[3] = other.shape[3], stride_bytes[3] = other.stride_bytes[3];
  }

  // The rows that begin at [i, j, k] and run along dimension `along`.
  Rows rows(int64_t i, int64_t j, int64_t k, int along = 2) const {
    return {.data = data + i * stride_bytes[0] + j * stride_bytes[1] + k * stride_bytes[2],
            .stride_bytes = stride_bytes[along],
            .type = type,
            .streaming = streaming};
  }

  // The rows of a matrix that `index` picks.
  Rows rows_at(const int64_t* index) const {
    return {.data = data, .stride_bytes = stride_bytes[2], .type = type, .index = index};
  }
};

// No address space is as large, and the sum of two smaller sizes still fits int64.
inline constexpr double kTooManyBytes = 0x1p62;

bool check_pointer(Status& status, const char* name, const void* data, DType type, bool may_be_null);

POSENC_COLD Refused refuse_size(Status& status, const Tensor& tensor, int dimension, const char* unit, int64_t wanted);

// Fills `out`, and returns whether the view is plainly right. If not, it may still pass check_view(). For a quantized
// type, the view's last size and its other strides count blocks.
template <int kRank>
bool pad_view(const View& view, Tensor& out) {
  // Sizes and strides within these stay below kTooManyBytes, in product and in reach.
  constexpr int kPlainSizeBits = kRank == 4 ? 14 : 19;
  constexpr int kPlainStrideBits = 38;
  constexpr int kPadding = kMaxRank - kRank;
  const auto size = static_cast<uint64_t>(size_of(view.type));
  uint64_t bytes = size;  // unsigned, so that it may wrap in a view that is then refused
  uint64_t last_indices = 0;
  uint64_t strides = 0;
  bool row_major = true;
  for (int d = kMaxRank - 1; d >= 0; --d) {
    out.shape[d] = d < kPadding ? 1 : view.shape[d - kPadding];
    out.stride_bytes[d] = 0;
    if (d < kPadding) continue;
    const auto stride = static_cast<uint64_t>(view.strides[d - kPadding]);
    strides |= stride;
    const uint64_t last = static_cast<uint64_t>(out.shape[d]) - 1;
    if (last == 0) continue;
    out.stride_bytes[d] = static_cast<int64_t>(stride * size);
    if (stride * size < bytes) row_major = false;
    bytes += last * stride * size;
    last_indices |= last;
  }
  out.data = const_cast<char*>(static_cast<const char*>(view.data));
  out.type = view.type;
  out.row_major = row_major;
  out.streaming = false;
  out.bytes = static_cast<int64_t>(bytes);
  const uint64_t misaligned = reinterpret_cast<uintptr_t>(view.data) & (facts_of(view.type).alignment - 1U);
  return (last_indices >> kPlainSizeBits | strides >> kPlainStrideBits | misaligned) == 0 && view.data != nullptr &&
         view.strides[kRank - 1] == 1;
}

// The same for a view of any rank that the form allows.
inline bool pad_view(const View& view, const Form& form, Tensor& out) {
  const auto has_rank = [&](int rank) { return rank >= form.min_rank && rank <= form.max_rank && view.rank == rank; };
  return has_rank(4)   ? pad_view<4>(view, out)
         : has_rank(3) ? pad_view<3>(view, out)
         : has_rank(2) ? pad_view<2>(view, out)
                       : has_rank(1) && pad_view<1>(view, out);
}

// Every check of a view, with a message for each fault. It marks `out` as empty if it is.
POSENC_COLD bool check_view(Status& status, const char* name, const View& view, const Form& form, Tensor& out);

POSENC_NOINLINE bool read_quantized(Status& status, const char* name, const View& view, const Form& form, Tensor& out);

// Checks an argument against its form, and gives it as a Tensor. Refusals call it `name`.
inline bool read(Status& status, const char* name, const View& view, const Form& form, Tensor& out) {
  out.name = name;
  if (is_among(view.type, form.types & kUnquantized) && pad_view(view, form, out)) return true;
  return is_among(view.type, form.types & kQuantized) ? read_quantized(status, name, view, form, out)
                                                      : check_view(status, name, view, form, out);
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

inline bool within_channel_limit(Status& status, const Tensor& tensor, int64_t limit = kMaxChannels) {
  return tensor.width() <= limit ||
         refuse(status, StatusCode::unsupported, "%s has %" PRId64 " channels; the limit is %" PRId64, tensor.name,
                tensor.width(), limit);
}

}  // namespace posenc::detail
