#pragma once

// ggml's rope and attention nodes on posenc, with ggml's own threads (CMake: posenc::ggml). For the CPU backend.

#include <ggml.h>

#include "posenc/export.h"
#include "posenc/team.h"

namespace posenc::detail {
POSENC_API bool compute_ggml_node(const Team& team, ggml_tensor* node) noexcept;
}

namespace posenc::ggml {

// For the CPU backend to call on each of its threads, with their ggml_compute_params. It computes a rope or a flash
// attention node, or returns false on every thread and leaves the node to ggml. The graph stays ggml's own.
template <class Params>
bool compute(const Params* params, ggml_tensor* node) noexcept {
  const auto barrier = [](void* pool) { ggml_barrier(static_cast<decltype(Params::threadpool)>(pool)); };
  return !params->use_ref &&
         detail::compute_ggml_node({params->ith, params->nth, params->wdata, static_cast<int64_t>(params->wsize),
                                    barrier, params->threadpool},
                                   node);
}

// Moves a node of any ggml_rope function to posenc, in place, and returns it. A node that posenc cannot compute stays
// ggml's own: node->op is GGML_OP_CUSTOM only if it moved. Call ggml_rope_set_offset and the like first.
POSENC_API ggml_tensor* adopt(ggml_tensor* node);

// Each takes the arguments of the ggml function of the same name.
inline ggml_tensor* rope_ext(ggml_context* ctx, ggml_tensor* a, ggml_tensor* b, ggml_tensor* c, int n_dims, int mode,
                             int n_ctx_orig, float freq_base, float freq_scale, float ext_factor, float attn_factor,
                             float beta_fast, float beta_slow) {
  return adopt(ggml_rope_ext(ctx, a, b, c, n_dims, mode, n_ctx_orig, freq_base, freq_scale, ext_factor, attn_factor,
                             beta_fast, beta_slow));
}

inline ggml_tensor* rope_ext_inplace(ggml_context* ctx, ggml_tensor* a, ggml_tensor* b, ggml_tensor* c, int n_dims,
                                     int mode, int n_ctx_orig, float freq_base, float freq_scale, float ext_factor,
                                     float attn_factor, float beta_fast, float beta_slow) {
  return adopt(ggml_rope_ext_inplace(ctx, a, b, c, n_dims, mode, n_ctx_orig, freq_base, freq_scale, ext_factor,
                                     attn_factor, beta_fast, beta_slow));
}

inline ggml_tensor* rope_multi(ggml_context* ctx, ggml_tensor* a, ggml_tensor* b, ggml_tensor* c, int n_dims,
                               int sections[4], int mode, int n_ctx_orig, float freq_base, float freq_scale,
                               float ext_factor, float attn_factor, float beta_fast, float beta_slow) {
  return adopt(ggml_rope_multi(ctx, a, b, c, n_dims, sections, mode, n_ctx_orig, freq_base, freq_scale, ext_factor,
                               attn_factor, beta_fast, beta_slow));
}

inline ggml_tensor* rope_multi_inplace(ggml_context* ctx, ggml_tensor* a, ggml_tensor* b, ggml_tensor* c, int n_dims,
                                       int sections[4], int mode, int n_ctx_orig, float freq_base, float freq_scale,
                                       float ext_factor, float attn_factor, float beta_fast, float beta_slow) {
  return adopt(ggml_rope_multi_inplace(ctx, a, b, c, n_dims, sections, mode, n_ctx_orig, freq_base, freq_scale,
                                       ext_factor, attn_factor, beta_fast, beta_slow));
}

}  // namespace posenc::ggml
