// Stands for a ggml whose tensors have another layout.

#include <cstddef>
#include <cstdint>

extern "C" {
size_t ggml_tensor_overhead() { return 368; }  // as in the known one
const char* ggml_get_name(const char* tensor) { return tensor + 264; }
void* ggml_get_data(const void* /*tensor*/) { return nullptr; }
int64_t ggml_nelements(const void* /*tensor*/) { return 0; }
void ggml_barrier(void* /*pool*/) {}
void ggml_compute_forward_rope(const void* /*params*/, void* node) { ++*static_cast<char*>(node); }

// Returns how many of three calls reached the function above.
int compute_three_times() {
  alignas(8) uint8_t node[336] = {};
  for (int i = 0; i < 3; ++i) ggml_compute_forward_rope(nullptr, node);
  return node[0];
}
}
