// Usage: llama_logits MODEL CACHE_TYPE SEQUENCES STEPS < TOKENS > LOGITS. It knows nothing of posenc.
// Each sequence gets the tokens, plus its own number. The last 2 * STEPS are decoded one at a time, in one batch for
// all the sequences, with a context shift between the halves. Their logits are written as f32.

#include <llama.h>

#include <cstdio>
#include <iostream>
#include <iterator>
#include <string>
#include <vector>

namespace {

// A custom op would be wrong on any backend but the CPU.
bool refuse_custom_op(ggml_tensor* node, bool /*ask*/, void* /*data*/) {
  GGML_ASSERT(node->op != GGML_OP_CUSTOM);
  return false;
}

llama_context* make_context(llama_model* model, const std::string& cache, int tokens, int sequences) {
  llama_context_params parameters = llama_context_default_params();
  parameters.n_ctx = parameters.n_batch = tokens * sequences;
  parameters.n_seq_max = sequences;
  parameters.kv_unified = true;
  parameters.n_threads = parameters.n_threads_batch = 2;
  for (const ggml_type type : {GGML_TYPE_F32, GGML_TYPE_F16, GGML_TYPE_BF16, GGML_TYPE_Q8_0, GGML_TYPE_Q4_0}) {
    if (cache == ggml_type_name(type)) parameters.type_k = parameters.type_v = type;
  }
  // Flash attention would round an f32 cache to f16.
  parameters.flash_attn_type = cache == "f32" ? LLAMA_FLASH_ATTN_TYPE_DISABLED : LLAMA_FLASH_ATTN_TYPE_ENABLED;
  parameters.cb_eval = refuse_custom_op;
  return llama_init_from_model(model, parameters);
}

}  // namespace

int main(int argc, char** argv) {
  llama_backend_init();
  llama_model* model = argc == 5 ? llama_model_load_from_file(argv[1], llama_model_default_params()) : nullptr;
  if (model == nullptr) return 1;
  const std::vector<llama_token> tokens(std::istream_iterator<llama_token>(std::cin), {});
  const auto count = static_cast<int>(tokens.size());
  const int sequences = std::stoi(argv[3]);
  const int steps = std::stoi(argv[4]);
  const int vocabulary = llama_vocab_n_tokens(llama_model_get_vocab(model));
  llama_context* context = make_context(model, argv[2], count, sequences);
  GGML_ASSERT(context != nullptr);
  llama_batch batch = llama_batch_init(count * sequences, 0, 1);
  int removed = 0;
  const auto decode = [&](int first, int end) {
    const bool writes = end - first == 1;
    for (batch.n_tokens = 0; batch.n_tokens < (end - first) * sequences; ++batch.n_tokens) {
      const int i = batch.n_tokens;
      batch.token[i] = (tokens[first + i / sequences] + i % sequences) % vocabulary;
      batch.pos[i] = first + i / sequences - removed;
      batch.n_seq_id[i] = 1;
      batch.seq_id[i][0] = i % sequences;
      batch.logits[i] = static_cast<int8_t>(writes);
    }
    GGML_ASSERT(llama_decode(context, batch) == 0);
    for (int i = 0; writes && i < sequences; ++i)
      std::fwrite(llama_get_logits_ith(context, i), sizeof(float), vocabulary, stdout);
  };
  decode(0, count - 2 * steps);
  for (int t = count - 2 * steps; t < count; ++t) {
    if (t == count - steps) {
      constexpr int kKept = 4;
      removed = count / 4;
      for (int s = 0; s < sequences; ++s) {
        llama_memory_seq_rm(llama_get_memory(context), s, kKept, kKept + removed);
        llama_memory_seq_add(llama_get_memory(context), s, kKept + removed, -1, -removed);
      }
    }
    decode(t, t + 1);
  }
  llama_batch_free(batch);
  llama_free(context);
  llama_model_free(model);
}
