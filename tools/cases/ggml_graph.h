#pragma once

#include <ggml-cpu.h>
#include <ggml.h>

#include <algorithm>
#include <memory>
#include <vector>

#include "cases/memory.h"
#include "posenc/reference.h"

namespace posenc::cases {

// A ggml graph over buffers that the caller owns, planned once and run on a pool of its own.
class GgmlGraph {
 public:
  explicit GgmlGraph(int threads = 1) : threads_(threads) {
    ggml_threadpool_params pool = ggml_threadpool_params_default(threads);
    pool_.reset(ggml_threadpool_new(&pool));
  }

  ggml_context* context() const { return context_.get(); }

  ggml_tensor* wrap(const View& view) const {
    constexpr ggml_type kTypes[] = {GGML_TYPE_F32, GGML_TYPE_F16, GGML_TYPE_BF16, GGML_TYPE_F64, GGML_TYPE_I8,
                                    GGML_TYPE_I32, GGML_TYPE_I64, GGML_TYPE_Q8_0, GGML_TYPE_Q4_0};
    int64_t sizes[4] = {1, 1, 1, 1};
    for (int d = 0; d < view.rank; ++d) sizes[d] = view.shape[view.rank - 1 - d];
    ggml_tensor* tensor = ggml_new_tensor(context(), kTypes[static_cast<int>(view.type)], 4, sizes);
    for (int d = 1; d < view.rank; ++d)
      tensor->nb[d] = static_cast<size_t>(size_of(view.type, view.strides[view.rank - 1 - d]));
    tensor->data = const_cast<void*>(view.data);
    return tensor;
  }

  ggml_tensor* holding(DType type, const std::vector<double>& values) {
    return wrap(memory_.holding(type, {values.size()}, values));
  }

  // Makes a node write into a view of its own shape.
  ggml_tensor* into(const View& view, ggml_tensor* node) const {
    const ggml_tensor* place = wrap(view);
    node->data = place->data;
    std::copy_n(place->nb, view.rank, node->nb);
    return node;
  }

  void add(ggml_tensor* node) const { ggml_build_forward_expand(graph_, node); }

  void allocate_tensors() {
    for (ggml_tensor* t = ggml_get_first_tensor(context()); t != nullptr; t = ggml_get_next_tensor(context(), t)) {
      if (t->data == nullptr)
        t->data = t->view_src ? static_cast<char*>(t->view_src->data) + t->view_offs : allocate(ggml_nbytes(t));
    }
  }

  void run() {
    if (plan_.n_threads == 0) plan();
    ggml_graph_compute(graph_, &plan_);
  }

 private:
  void* allocate(size_t bytes) {
    return const_cast<void*>(memory_.allocate(DType::i8, {bytes}, Memory::Guard::before).data);
  }

  void plan() {
    allocate_tensors();
    plan_ = ggml_graph_plan(graph_, threads_, pool_.get());
    plan_.work_data = static_cast<uint8_t*>(allocate(plan_.work_size));
  }

  int threads_;
  Memory memory_;
  std::unique_ptr<ggml_context, void (*)(ggml_context*)> context_{ggml_init({size_t{4} << 20, nullptr, true}),
                                                                  ggml_free};
  std::unique_ptr<ggml_threadpool, void (*)(ggml_threadpool*)> pool_{nullptr, ggml_threadpool_free};
  ggml_cgraph* graph_ = ggml_new_graph(context());
  ggml_cplan plan_{};
};

}  // namespace posenc::cases
