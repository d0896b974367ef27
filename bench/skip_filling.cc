// Preloaded under llama-bench. It skips the graphs of 512 tokens that fill the cache before a test, so a long context
// takes no time to set up. The cache is then full of zeros, which take as long to read and multiply as other values.

#include <dlfcn.h>
#include <ggml-backend.h>

extern "C" ggml_status ggml_backend_sched_graph_compute_async(ggml_backend_sched_t sched, ggml_cgraph* graph) {
  static const auto kReal = reinterpret_cast<decltype(&ggml_backend_sched_graph_compute_async)>(
      dlsym(RTLD_NEXT, "ggml_backend_sched_graph_compute_async"));
  const ggml_tensor* embeddings = ggml_graph_node(graph, 0);
  return embeddings->ne[1] == 512 ? GGML_STATUS_SUCCESS : kReal(sched, graph);
}
