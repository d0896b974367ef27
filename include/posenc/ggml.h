#pragma once

// ggml graph functions that run on posenc, on ggml's own threads (CMake: posenc::ggml). They are for the CPU backend.

#include <ggml.h>

#include "posenc/export.h"

namespace posenc::ggml {

// Moves a node of any ggml_rope function to posenc, in place, and returns it. A node that posenc cannot compute stays
// ggml's own: node->op is GGML_OP_CUSTOM only if it moved. Call ggml_rope_set_offset first, if at all.
POSENC_API ggml_tensor* adopt(ggml_tensor* node);

// Undoes adopt(). Other nodes are returned as they are.
POSENC_API ggml_tensor* release(ggml_tensor* node);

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
