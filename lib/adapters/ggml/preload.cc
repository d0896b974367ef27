// LD_PRELOAD this under an unmodified llama.cpp. It stands in for three functions of ggml's CPU backend, and calls the
// real one for each node that posenc does not take. It needs only the C library.

#include <dlfcn.h>
#include <pthread.h>

#include <atomic>
#include <cstdio>
#include <cstdlib>

#include "adapters/ggml/takeover.h"

namespace posenc::ggml {
namespace {

using Compute = void (*)(const void* params, void* node);

// A place that calls one of the functions. A process may hold several copies of ggml, loaded privately, so the real
// function is that of the caller's own library.
struct CallSite {
  const void* address;
  Op op;
  void* library;
  Compute real;
  const Takeover* takeover;  // or null
  const CallSite* next;
};

std::atomic<const CallSite*> call_sites = nullptr;
pthread_mutex_t adding = PTHREAD_MUTEX_INITIALIZER;

const CallSite* find(const void* address, Op op) {
  const CallSite* site = call_sites.load(std::memory_order_acquire);
  while (site != nullptr && (site->address != address || site->op != op)) site = site->next;
  return site;
}

const Takeover* take_over(void* library, const void* node) {
  for (const CallSite* site = call_sites; site != nullptr; site = site->next) {
    if (site->library == library) return site->takeover;
  }
  void* module = dlopen(POSENC_TAKEOVER_MODULE, RTLD_NOW | RTLD_LOCAL);
  void* entry = module != nullptr ? dlsym(module, "posenc_take_over") : nullptr;
  if (entry != nullptr) return reinterpret_cast<decltype(&posenc_take_over)>(entry)(library, node);
  std::fprintf(stderr, "posenc: %s, so ggml is left alone\n", dlerror());
  return nullptr;
}

// The library's handle is never closed, so its addresses stay its own.
const CallSite* add(const void* address, Op op, const char* function, const void* hook, const void* node) {
  Dl_info caller{};
  void* library = dladdr(address, &caller) != 0 ? dlopen(caller.dli_fname, RTLD_LAZY | RTLD_NOLOAD) : nullptr;
  void* real = library != nullptr ? dlsym(library, function) : nullptr;
  if (real == nullptr || real == hook) {  // the caller is no ggml: another preloaded library, perhaps
    library = RTLD_DEFAULT;
    real = dlsym(RTLD_NEXT, function);
  }
  auto* site = static_cast<CallSite*>(std::malloc(sizeof(CallSite)));
  if (real == nullptr || site == nullptr) {
    std::fprintf(stderr, "posenc: cannot reach ggml's own %s\n", function);
    std::abort();
  }
  *site = {.address = address,
           .op = op,
           .library = library,
           .real = reinterpret_cast<Compute>(real),
           .takeover = take_over(library, node),
           .next = call_sites};
  call_sites = site;
  return site;
}

void compute(const void* address, Op op, const char* function, Compute hook, const void* params, void* node) {
  const CallSite* site = find(address, op);
  if (site == nullptr) {
    pthread_mutex_lock(&adding);
    site = find(address, op);
    if (site == nullptr) site = add(address, op, function, reinterpret_cast<const void*>(hook), node);
    pthread_mutex_unlock(&adding);
  }
  if (site->takeover == nullptr || !site->takeover->compute(op, params, node)) site->real(params, node);
}

}  // namespace

#define POSENC_HOOK(function, op)                                                \
  extern "C" POSENC_API void function(const void* params, void* node) {          \
    compute(__builtin_return_address(0), op, #function, function, params, node); \
  }

POSENC_HOOK(ggml_compute_forward_rope, Op::rope)
POSENC_HOOK(ggml_compute_forward_rope_back, Op::rope_back)
POSENC_HOOK(ggml_compute_forward_flash_attn_ext, Op::attention)

}  // namespace posenc::ggml
