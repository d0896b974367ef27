#include "adapters/ggml/takeover.h"

#include <dlfcn.h>

#include <atomic>
#include <cstdio>
#include <new>

#include "adapters/ggml/compute.h"
#include "posenc/isa.h"

namespace posenc::ggml {
namespace {

// What ggml's CPU backend tells each thread.
struct Params {
  int index;
  int count;
  size_t scratch_bytes;
  void* scratch;
  void* pool;
  bool wants_reference;  // only in a ggml that can set it
};

void announce_once(Op op) {
  static std::atomic<bool> for_attention;
  static std::atomic<bool> for_rope;
  std::atomic<bool>& announced = op == Op::attention ? for_attention : for_rope;
  if (announced.load(std::memory_order_relaxed) || announced.exchange(true)) return;
  std::fprintf(stderr, "posenc: %s nodes run on %s\n", op == Op::attention ? "attention" : "rotary",
               active_isa().value());
}

class RunningGgml final : public Takeover {
 public:
  explicit RunningGgml(void* library) : library_(library) {
    const auto find = [&]<class Function>(Function*& function, const char* name) {
      function = reinterpret_cast<Function*>(dlsym(library, name));
      return function != nullptr;
    };
    complete_ = find(accessors_.tensor_overhead, "ggml_tensor_overhead") &&
                find(accessors_.get_name, "ggml_get_name") && find(accessors_.get_data, "ggml_get_data") &&
                find(accessors_.nelements, "ggml_nelements") && find(barrier_, "ggml_barrier");
  }

  bool knows(const Node& node) const { return complete_ && has_known_layout(accessors_, node); }

  bool compute(Op op, const void* any_params, const void* node) const noexcept override {
    const Params& params = *static_cast<const Params*>(any_params);
    if (has_reference_ && params.wants_reference) return false;
    const bool done = compute_node(op, *static_cast<const Node*>(node),
                                   {.index = params.index,
                                    .count = params.count,
                                    .scratch = params.scratch,
                                    .scratch_bytes = static_cast<int64_t>(params.scratch_bytes),
                                    .barrier = barrier_,
                                    .pool = params.pool});
    if (done) announce_once(op);
    return done;
  }

 private:
  void* library_;
  bool has_reference_ = dlsym(library_, "ggml_backend_cpu_set_use_ref") != nullptr;
  bool complete_;
  Accessors accessors_{};
  void (*barrier_)(void*) = nullptr;
};

}  // namespace
}  // namespace posenc::ggml

const posenc::ggml::Takeover* posenc_take_over(void* library, const void* node) noexcept {
  using namespace posenc::ggml;
  const RunningGgml ggml(library);
  const posenc::Result<const char*> isa = posenc::active_isa();
  if (isa.ok() && ggml.knows(*static_cast<const Node*>(node))) return new (std::nothrow) RunningGgml(ggml);
  std::fprintf(stderr, "posenc: %s, so ggml is left alone\n",
               isa.ok() ? "the layout of this ggml's tensors is not known" : isa.status().message());
  return nullptr;
}
