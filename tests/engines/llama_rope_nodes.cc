// Usage: llama_rope_nodes MODEL CONTEXT POSITION. Has llama.cpp run the model on four tokens from POSITION on, and
// prints as JSON what its graph does about positions. If the file has only keys and frequency tensors,
// llama.cpp makes the other tensors. This program knows nothing of posenc's reader.

#include <ggml-cpu.h>
#include <gguf.h>
#include <llama.h>

#include <algorithm>
#include <cstdio>
#include <cstring>
#include <span>
#include <vector>

#include "cli/json.h"

namespace {

constexpr int kAxes = 4;
constexpr int kTokens = 4;

struct Rope {
  int layer;
  size_t head_dim;  // the stride of the node's input, which may be a view of a part of each head
  size_t first;     // of the head's channels that the node is given
  std::vector<float> response;
};

struct QueryScale {
  int layer;
  std::vector<float> factors;  // one a token
};

struct Softmax {
  int layer;
  float scale;
  float alibi_bias;
};

struct Report {
  int layer = -1;  // of the last weight that a node used
  std::vector<Rope> ropes;
  std::vector<QueryScale> query_scales;
  std::vector<Softmax> softmaxes;
};

std::span<float> floats_of(const ggml_tensor* tensor) {
  return {static_cast<float*>(tensor->data), static_cast<size_t>(ggml_nelements(tensor))};
}

// What the node makes of each unit vector, at position 1 on one axis and 0 on the others: [axis, input, output].
std::vector<float> response_of(const ggml_tensor* node) {
  const int64_t width = node->ne[0];
  const bool several_axes = node->src[1]->ne[0] == kAxes * node->ne[2];
  ggml_context* context = ggml_init({size_t{16} << 20, nullptr, false});
  ggml_tensor* units = ggml_set_zero(ggml_new_tensor_3d(context, GGML_TYPE_F32, width, width, kAxes));
  ggml_tensor* positions = ggml_set_zero(ggml_new_tensor_1d(context, GGML_TYPE_I32, kAxes));
  ggml_tensor* probe = ggml_rope(context, units, positions, 2, GGML_ROPE_TYPE_NORMAL);
  if (several_axes) positions = ggml_set_zero(ggml_new_tensor_2d(context, GGML_TYPE_I32, kAxes, kAxes));
  for (int axis = 0; axis < kAxes; ++axis) {
    for (int i = 0; i < width; ++i) ggml_set_f32_nd(units, i, i, axis, 0, 1);
    if (several_axes || axis == 0) ggml_set_i32_nd(positions, axis, axis, 0, 0, 1);
  }
  std::ranges::copy(node->op_params, probe->op_params);
  probe->src[1] = positions;
  if (const ggml_tensor* factors = node->src[2]) {
    probe->src[2] = ggml_dup_tensor(context, factors);
    std::ranges::copy(floats_of(factors), floats_of(probe->src[2]).begin());
  }
  ggml_cgraph* graph = ggml_new_graph(context);
  ggml_build_forward_expand(graph, probe);
  ggml_graph_compute_with_ctx(context, graph, 1);
  std::vector<float> response(floats_of(probe).begin(), floats_of(probe).end());
  ggml_free(context);
  return response;
}

bool record(ggml_tensor* node, bool /*ask*/, void* data) {
  Report& report = *static_cast<Report*>(data);
  for (const ggml_tensor* source : node->src) {
    if (source == nullptr) continue;
    const std::string_view name = source->name;
    if (name.starts_with("blk.")) report.layer = std::stoi(std::string(name.substr(4)));
    if (name == "attn_scale")
      report.query_scales.push_back({report.layer, {floats_of(source).begin(), floats_of(source).end()}});
  }
  if (node->op == GGML_OP_ROPE) {
    const ggml_tensor* in = node->src[0];
    const size_t head_dim = in->nb[1] / sizeof(float);
    report.ropes.push_back({report.layer, head_dim, in->view_offs / sizeof(float) % head_dim, response_of(node)});
  }
  if (node->op == GGML_OP_SOFT_MAX && node->src[1] != nullptr) {  // one that picks experts has no mask
    float parameters[2];
    std::memcpy(parameters, node->op_params, sizeof parameters);
    report.softmaxes.push_back({report.layer, parameters[0], parameters[1]});
  }
  return false;
}

// llama.cpp makes even the tensors that are optional. A frequency tensor that the file lacks is then all ones.
void fill_tensor(ggml_tensor* tensor, void* stored) {
  const ggml_tensor* given = ggml_get_tensor(static_cast<ggml_context*>(stored), tensor->name);
  std::ranges::fill(floats_of(tensor), std::string_view(tensor->name).starts_with("rope_") ? 1.0F : 0.01F);
  if (given == nullptr) return;
  GGML_ASSERT(ggml_are_same_shape(given, tensor));
  std::ranges::copy(floats_of(given), floats_of(tensor).begin());
}

void print(const Report& report) {
  posenc::cli::Json json;
  json.object([&] {
    json.list("ropes", report.ropes, [&](const Rope& rope) {
      json.field("layer", rope.layer);
      json.field("head_dim", rope.head_dim);
      json.field("first", rope.first);
      json.field("response", rope.response);
    });
    json.list("query_scales", report.query_scales, [&](const QueryScale& scale) {
      json.field("layer", scale.layer);
      json.field("factors", scale.factors);
    });
    json.list("softmaxes", report.softmaxes, [&](const Softmax& softmax) {
      json.field("layer", softmax.layer);
      json.field("scale", softmax.scale);
      json.field("alibi_bias", softmax.alibi_bias);
    });
  });
  std::fputs(json.text().c_str(), stdout);
}

}  // namespace

int main(int argc, char** argv) {
  ggml_context* stored = nullptr;
  gguf_context* file = argc == 4 ? gguf_init_from_file(argv[1], {.no_alloc = false, .ctx = &stored}) : nullptr;
  if (file == nullptr) return 1;
  llama_backend_init();
  ggml_backend_dev_t no_devices[] = {nullptr};
  llama_model_params on_the_cpu = llama_model_default_params();
  on_the_cpu.devices = no_devices;
  llama_model* model = gguf_find_tensor(file, "token_embd.weight") >= 0
                           ? llama_model_load_from_file(argv[1], on_the_cpu)
                           : llama_model_init_from_user(file, fill_tensor, stored, on_the_cpu);
  if (model == nullptr) return 1;

  Report report;
  llama_context_params parameters = llama_context_default_params();
  parameters.n_ctx = std::stoi(argv[2]);
  parameters.n_batch = parameters.n_ubatch = 32;
  parameters.n_threads = parameters.n_threads_batch = 1;
  parameters.flash_attn_type = LLAMA_FLASH_ATTN_TYPE_DISABLED;  // so that the softmax is a node
  parameters.cb_eval = record;
  parameters.cb_eval_user_data = &report;
  llama_context* context = llama_init_from_model(model, parameters);
  if (context == nullptr) return 1;

  llama_token tokens[kTokens] = {};
  llama_pos positions[kTokens];
  for (int i = 0; i < kTokens; ++i) positions[i] = std::stoi(argv[3]) + i;
  llama_batch batch = llama_batch_get_one(tokens, kTokens);
  batch.pos = positions;
  if ((llama_model_has_encoder(model) ? llama_encode(context, batch) : llama_decode(context, batch)) != 0) return 1;
  print(report);
  llama_free(context);
  llama_model_free(model);
  gguf_free(file);
  ggml_free(stored);
}
