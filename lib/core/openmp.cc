#include "core/openmp.h"

#ifdef _OPENMP
#include <omp.h>

#include <algorithm>
#include <atomic>

#ifdef _WIN32
#define NOMINMAX 1
#include <windows.h>
#else
#include <dlfcn.h>
#include <pthread.h>
#endif

// Clang's own calls need LLVM's runtime. Every runtime on Linux has GCC's entry point, so the host's can serve.
#if defined(__linux__) && defined(__clang__)
#define POSENC_GOMP_ABI
extern "C" void GOMP_parallel(void (*body)(void*), void* data, unsigned threads, unsigned flags);
#endif

namespace posenc::detail {
namespace {

std::atomic<bool> forked{false};

// At load, because the host may start OpenMP before it first calls us.
// - The runtime's threads outlive a plugin that links posenc, so its code must not be unloaded with that plugin.
// - A forked child has none of its parent's threads, and would wait for them forever.
bool prepare_runtime() noexcept {
  const auto* in_runtime = reinterpret_cast<const char*>(&omp_get_max_threads);
#ifdef _WIN32
  HMODULE runtime = nullptr;
  return GetModuleHandleExA(GET_MODULE_HANDLE_EX_FLAG_PIN | GET_MODULE_HANDLE_EX_FLAG_FROM_ADDRESS, in_runtime,
                            &runtime) != 0;
#else
  Dl_info runtime;
  if (dladdr(in_runtime, &runtime) != 0) dlopen(runtime.dli_fname, RTLD_LAZY | RTLD_NOLOAD);  // never closed
  return pthread_atfork(nullptr, nullptr, [] { forked.store(true); }) == 0;
#endif
}
[[maybe_unused]] const bool kPrepared = prepare_runtime();

}  // namespace

int openmp_threads(int64_t wanted, bool named_by_caller) {
  constexpr int kMostThreads = 1024;  // OpenMP exits the process when it cannot make a thread
  if (forked.load(std::memory_order_relaxed) || (!named_by_caller && omp_in_parallel() != 0)) return 1;
  return static_cast<int>(std::min<int64_t>(wanted, named_by_caller ? kMostThreads : omp_get_max_threads()));
}

void run_on_openmp(int count, TeamBody body, const void* context) {
  auto member = [=] { body(context, omp_get_thread_num(), omp_get_num_threads()); };
#ifdef POSENC_GOMP_ABI
  GOMP_parallel([](void* any) { (*static_cast<decltype(member)*>(any))(); }, &member, static_cast<unsigned>(count), 0);
#else
#pragma omp parallel num_threads(count)
  member();
#endif
}

}  // namespace posenc::detail
#else
namespace posenc::detail {

int openmp_threads(int64_t /*wanted*/, bool /*named_by_caller*/) { return 1; }

void run_on_openmp(int /*count*/, TeamBody body, const void* context) { body(context, 0, 1); }

}  // namespace posenc::detail
#endif
