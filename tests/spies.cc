#include "spies.h"

#include <cstddef>

namespace posenc::test {
std::atomic<int64_t> streaming_fences{0};
std::atomic<uint64_t> openmp_threads{0};
std::atomic<int64_t> allocations{0};
std::atomic<int64_t> failing_allocation{0};
}  // namespace posenc::test

using namespace posenc::test;

// NOLINTBEGIN(bugprone-reserved-identifier): the linker, the C library and the sanitizer choose these names
extern "C" {

void __real__ZN6posenc6detail22fence_streaming_storesEv();
void __wrap__ZN6posenc6detail22fence_streaming_storesEv() {
  ++streaming_fences;
  __real__ZN6posenc6detail22fence_streaming_storesEv();
}

#ifdef _OPENMP
int __real_omp_get_thread_num();
int __wrap_omp_get_thread_num() {
  const int number = __real_omp_get_thread_num();
  openmp_threads |= uint64_t{1} << number % 64;
  return number;
}
#endif

#ifdef POSENC_SANITIZED
// LLVM's OpenMP loses track of its own memory at a fork.
__attribute__((visibility("default"))) const char* __lsan_default_suppressions() { return "leak:libomp.so"; }
#else
void* __libc_malloc(size_t bytes);
void* __libc_memalign(size_t alignment, size_t bytes);
__attribute__((visibility("default"))) void* malloc(size_t size) noexcept {
  return ++allocations == failing_allocation ? nullptr : __libc_malloc(size);
}
__attribute__((visibility("default"))) void* aligned_alloc(size_t alignment, size_t size) noexcept {
  return ++allocations == failing_allocation ? nullptr : __libc_memalign(alignment, size);
}
#endif
}
// NOLINTEND(bugprone-reserved-identifier)
