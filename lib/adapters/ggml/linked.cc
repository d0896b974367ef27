// posenc::ggml, for a program that is built with ggml's headers.

#include <bit>
#include <cstddef>
#include <cstring>
#include <functional>
#include <string_view>

#include "adapters/ggml/compute.h"
#include "posenc/ggml.h"

namespace posenc::ggml {
namespace {

static_assert(sizeof(Node) == sizeof(ggml_tensor) && offsetof(Node, op) == offsetof(ggml_tensor, op) &&
                  offsetof(Node, parameters) == offsetof(ggml_tensor, op_params) &&
                  offsetof(Node, sources) == offsetof(ggml_tensor, src) &&
                  offsetof(Node, data) == offsetof(ggml_tensor, data),
              "this ggml's tensors have a layout that posenc does not know");

const Node& node_of(const ggml_tensor* tensor) { return *reinterpret_cast<const Node*>(tensor); }
const ggml_tensor* tensor_of(const Node* node) { return reinterpret_cast<const ggml_tensor*>(node); }

// Empty for another op, or if the ggml that is running is not that of the headers.
std::optional<Op> op_of(const ggml_tensor* tensor) {
  static const bool kKnown =
      has_known_layout({.tensor_overhead = ggml_tensor_overhead,
                        .get_name = [](const Node* node) { return ggml_get_name(tensor_of(node)); },
                        .get_data = [](const Node* node) { return ggml_get_data(tensor_of(node)); },
                        .nelements = [](const Node* node) { return ggml_nelements(tensor_of(node)); }},
                       node_of(tensor));
  const std::string_view name = kKnown ? ggml_op_name(tensor->op) : "";
  if (name == "ROPE") return Op::rope;
  if (name == "ROPE_BACK") return Op::rope_back;
  return name == "FLASH_ATTN_EXT" ? std::optional(Op::attention) : std::nullopt;
}

// An adopted node carries its Rope in its userdata and in the words that a custom op leaves free. So nothing has to be
// kept for as long as the graph might run.
struct Carried {
  void* userdata;
  int32_t last_words[10];
};
constexpr size_t kCustomWords = std::size(Node{}.parameters) - std::size(Carried{}.last_words);

void compute_adopted(ggml_tensor* tensor, int index, int count, void* userdata) {
  Carried carried{.userdata = userdata, .last_words = {}};
  std::copy(tensor->op_params + kCustomWords, std::end(tensor->op_params), carried.last_words);
  // ggml gives a custom op no way to fail.
  compute_rope(std::bit_cast<Rope>(carried), node_of(tensor), Threads::part(index, count)).or_abort();
}

}  // namespace

ggml_tensor* adopt(ggml_tensor* node) {
  const std::optional<Op> op = op_of(node);
  const std::optional<Rope> rope = op && op != Op::attention ? rope_of(node_of(node), *op) : std::nullopt;
  if (!rope || !can_compute(*rope, node_of(node))) return node;
  Carried carried{};
  std::memcpy(&carried, &*rope, sizeof carried);
  ggml_context* scratch = ggml_init({.mem_size = ggml_tensor_overhead(), .mem_buffer = nullptr, .no_alloc = true});
  const ggml_tensor* custom = ggml_custom_4d(scratch, GGML_TYPE_F32, 1, 1, 1, 1, nullptr, 0, compute_adopted,
                                             GGML_N_TASKS_MAX, carried.userdata);
  if (std::all_of(custom->op_params + kCustomWords, std::end(custom->op_params), std::logical_not())) {
    node->op = custom->op;
    std::ranges::copy(carried.last_words, std::copy_n(custom->op_params, kCustomWords, node->op_params));
  }
  ggml_free(scratch);
  return node;
}

}  // namespace posenc::ggml

bool posenc::detail::compute_ggml_node(const Team& team, ggml_tensor* node) noexcept {
  const std::optional<ggml::Op> op = ggml::op_of(node);
  return op && compute_node(*op, ggml::node_of(node), team);
}
