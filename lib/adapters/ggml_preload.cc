// LD_PRELOAD this under an unmodified llama.cpp. Each function lets the real ggml build its node, then adopts it.

#include <dlfcn.h>

#include <cstdio>
#include <mutex>

#include "posenc/ggml.h"
#include "posenc/isa.h"

namespace {

// ggml builds a backward node by editing a forward one, which must stay its own until then.
thread_local bool inside_ggml = false;

void* real_function(const char* name) {
  if (void* next = dlsym(RTLD_NEXT, name)) return next;
  // Python loads ggml privately. Making it global also lets this library's own calls into it bind.
  void* library = dlopen("libggml-base.so.0", RTLD_LAZY | RTLD_NOLOAD | RTLD_GLOBAL);
  if (library == nullptr) library = dlopen("libggml-base.so", RTLD_LAZY | RTLD_NOLOAD | RTLD_GLOBAL);
  void* real = library ? dlsym(library, name) : nullptr;
  if (real == nullptr)
    posenc::Status(posenc::StatusCode::unsupported, "the preload library cannot find libggml-base").or_abort();
  return real;
}

template <class... Arguments>
ggml_tensor* build_and_adopt(const char* name, Arguments... arguments) {
  void* real = real_function(name);
  const bool nested = std::exchange(inside_ggml, true);
  ggml_tensor* node = reinterpret_cast<ggml_tensor* (*)(Arguments...)>(real)(arguments...);
  inside_ggml = nested;
  if (nested) return node;
  static std::once_flag greeted;
  const char* isa = posenc::active_isa().value();
  if (const ggml_op own = node->op; posenc::ggml::adopt(node)->op != own) {
    std::call_once(greeted, [&] { std::fprintf(stderr, "posenc: rotary nodes run on %s\n", isa); });
  }
  return node;
}

}  // namespace

#define POSENC_HOOK extern "C" POSENC_API ggml_tensor*

#define POSENC_HOOK_EXT(name)                                                                                \
  POSENC_HOOK name(ggml_context* ctx, ggml_tensor* a, ggml_tensor* b, ggml_tensor* c, int n_dims, int mode,  \
                   int n_ctx_orig, float freq_base, float freq_scale, float ext_factor, float attn_factor,   \
                   float beta_fast, float beta_slow) {                                                       \
    return build_and_adopt(#name, ctx, a, b, c, n_dims, mode, n_ctx_orig, freq_base, freq_scale, ext_factor, \
                           attn_factor, beta_fast, beta_slow);                                               \
  }

#define POSENC_HOOK_MULTI(name)                                                                                        \
  POSENC_HOOK name(ggml_context* ctx, ggml_tensor* a, ggml_tensor* b, ggml_tensor* c, int n_dims, int sections[4],     \
                   int mode, int n_ctx_orig, float freq_base, float freq_scale, float ext_factor, float attn_factor,   \
                   float beta_fast, float beta_slow) {                                                                 \
    return build_and_adopt(#name, ctx, a, b, c, n_dims, sections, mode, n_ctx_orig, freq_base, freq_scale, ext_factor, \
                           attn_factor, beta_fast, beta_slow);                                                         \
  }

POSENC_HOOK_EXT(ggml_rope_ext)
POSENC_HOOK_EXT(ggml_rope_ext_inplace)
POSENC_HOOK_EXT(ggml_rope_ext_back)
POSENC_HOOK_MULTI(ggml_rope_multi)
POSENC_HOOK_MULTI(ggml_rope_multi_inplace)
POSENC_HOOK_MULTI(ggml_rope_multi_back)

POSENC_HOOK ggml_rope(ggml_context* ctx, ggml_tensor* a, ggml_tensor* b, int n_dims, int mode) {
  return build_and_adopt("ggml_rope", ctx, a, b, n_dims, mode);
}

// ggml accepts only its own node here.
POSENC_HOOK ggml_rope_set_offset(ggml_tensor* a, int n_offs) {
  return build_and_adopt("ggml_rope_set_offset", posenc::ggml::release(a), n_offs);
}
