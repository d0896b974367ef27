#pragma once

// A node of a ggml graph, as it lies in memory. The preload library is built without ggml's headers, and meets many
// versions of it. linked.cc holds this to the headers, and has_known_layout() to the ggml that is running.

#include <algorithm>
#include <iterator>
#include <optional>

#include "posenc/view.h"

namespace posenc::ggml {

// The numbers of the types are also those of GGUF files, so they never change. Those of the ops do.
enum class Type : int32_t { f32 = 0, f16 = 1, q4_0 = 2, q8_0 = 8, i32 = 26, bf16 = 30 };

enum class Op { rope, rope_back, attention };  // those that posenc takes, in its own order

struct Node {
  Type type;
  void* buffer;
  int64_t sizes[4];  // the channels first
  size_t stride_bytes[4];
  int32_t op;
  int32_t parameters[16];
  int32_t flags;
  const Node* sources[10];
  const Node* viewed;
  size_t view_offset;
  void* data;
  char name[64];
  void* extra;
  char padding[8];

  // A later ggml may give an op more sources, and another meaning with them.
  bool has_no_source_from(int first) const {
    return std::all_of(sources + first, std::end(sources), [](const Node* source) { return source == nullptr; });
  }
};

inline std::optional<DType> dtype_of(Type type) {
  switch (type) {
    case Type::f32: return DType::f32;
    case Type::f16: return DType::f16;
    case Type::bf16: return DType::bf16;
    case Type::q8_0: return DType::q8_0;
    case Type::q4_0: return DType::q4_0;
    case Type::i32: return DType::i32;
  }
  return std::nullopt;
}

// Its four dimensions, the channels last. If no view can describe the node, every verb refuses the result.
inline MutableView view_of(const Node& node) {
  const std::optional<DType> type = dtype_of(node.type);
  MutableView result(node.data, type.value_or(DType::f32),
                     {node.sizes[3], node.sizes[2], node.sizes[1], node.sizes[0]});
  const auto block_bytes = static_cast<uint32_t>(size_of(result.type));
  bool describes = type.has_value() && node.stride_bytes[0] == block_bytes;
  for (int d = 1; d < 4; ++d) {
    describes = describes && node.stride_bytes[d] % block_bytes == 0;
    result.strides[3 - d] = static_cast<int64_t>(node.stride_bytes[d] / block_bytes) * block_size(result.type);
  }
  if (!describes) result.rank = -1;
  return result;
}

// Some of ggml's public functions, whose signatures have stayed the same from version to version.
struct Accessors {
  size_t (*tensor_overhead)();
  const char* (*get_name)(const Node*);
  void* (*get_data)(const Node*);
  int64_t (*nelements)(const Node*);
};

// Whether ggml finds a node's fields where Node has them. With the name in its place, so are the fields before it.
inline bool has_known_layout(const Accessors& ggml, const Node& node) {
  constexpr size_t kObjectHeader = 32;  // ggml_object, which lies before each tensor in a context
  return ggml.tensor_overhead() == sizeof(Node) + kObjectHeader && ggml.get_name(&node) == node.name &&
         ggml.get_data(&node) == node.data &&
         ggml.nelements(&node) == node.sizes[0] * node.sizes[1] * node.sizes[2] * node.sizes[3];
}

}  // namespace posenc::ggml
