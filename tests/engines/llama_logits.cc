// Usage: llama_logits MODEL f32|f16. Prints llama.cpp's logits after a prefill, a decode step and a context shift, and
// then how many of ggml's rope nodes and how many custom nodes ran. It knows nothing of posenc.

#include <llama.h>

#include <cstdio>
#include <numeric>
#include <string_view>
#include <vector>

namespace {

struct Counts {
  int rope = 0;
  int custom = 0;
};

bool count_node(ggml_tensor* node, bool /*ask*/, void* data) {
  static_cast<Counts*>(data)->rope += node->op == GGML_OP_ROPE ? 1 : 0;
  static_cast<Counts*>(data)->custom += node->op == GGML_OP_CUSTOM ? 1 : 0;
  return false;
}

bool decode(llama_context* context, int count) {
  std::vector<llama_token> tokens(static_cast<size_t>(count));
  std::iota(tokens.begin(), tokens.end(), 1);
  if (llama_decode(context, llama_batch_get_one(tokens.data(), count)) != 0) return false;
  const float* logits = llama_get_logits_ith(context, -1);
  for (int i = 0; i < llama_vocab_n_tokens(llama_model_get_vocab(llama_get_model(context))); ++i)
    std::printf("%.9g ", logits[i]);
  std::printf("\n");
  return true;
}

}  // namespace

int main(int argc, char** argv) {
  llama_backend_init();
  llama_model* model = argc == 3 ? llama_model_load_from_file(argv[1], llama_model_default_params()) : nullptr;
  if (model == nullptr) return 1;
  Counts counts;
  llama_context_params parameters = llama_context_default_params();
  parameters.n_threads = parameters.n_threads_batch = 2;
  parameters.type_k = parameters.type_v = std::string_view(argv[2]) == "f32" ? GGML_TYPE_F32 : GGML_TYPE_F16;
  if (parameters.type_k == GGML_TYPE_F32)
    parameters.flash_attn_type = LLAMA_FLASH_ATTN_TYPE_DISABLED;  // it rounds to f16
  parameters.cb_eval = count_node;
  parameters.cb_eval_user_data = &counts;
  llama_context* context = llama_init_from_model(model, parameters);
  if (context == nullptr || !decode(context, 40) || !decode(context, 1)) return 1;
  llama_memory_seq_rm(llama_get_memory(context), 0, 4, 20);
  llama_memory_seq_add(llama_get_memory(context), 0, 20, -1, -16);
  if (!decode(context, 1)) return 1;
  std::printf("%d %d\n", counts.rope, counts.custom);
  llama_free(context);
  llama_model_free(model);
}
