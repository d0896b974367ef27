#include "spies.h"

#include <cstdlib>
#include <new>

#include "kernels/kernel.h"

#ifdef _OPENMP
#include <omp.h>
#endif

namespace posenc::test {
std::atomic<int64_t> streaming_fences{0};
std::atomic<uint64_t> openmp_threads{0};
std::atomic<int64_t> allocations{0};
std::atomic<int64_t> failing_allocation{0};
}  // namespace posenc::test

using namespace posenc::test;

// In place of lib/kernels/fence.cc. A sequentially consistent increment is a fence too.
void posenc::detail::fence_streaming_stores() { ++streaming_fences; }

#ifdef _OPENMP
// The tests' copy of lib/core/openmp.cc calls this in place of omp_get_thread_num.
extern "C" int spy_on_thread_number() {
  const int number = omp_get_thread_num();
  openmp_threads |= uint64_t{1} << number % 64;
  return number;
}
#endif

// NOLINTBEGIN(bugprone-reserved-identifier): the C library and the sanitizer choose these names
#if defined(POSENC_SANITIZED)
// LLVM's OpenMP loses track of its own memory at a fork.
extern "C" [[gnu::visibility("default")]] const char* __lsan_default_suppressions() { return "leak:libomp.so"; }
#elif defined(__GLIBC__)
extern "C" {
void* __libc_malloc(size_t bytes);
void* __libc_memalign(size_t alignment, size_t bytes);
[[gnu::visibility("default")]] void* malloc(size_t size) noexcept {
  return ++allocations == failing_allocation ? nullptr : __libc_malloc(size);
}
[[gnu::visibility("default")]] void* aligned_alloc(size_t alignment, size_t size) noexcept {
  return ++allocations == failing_allocation ? nullptr : __libc_memalign(alignment, size);
}
}
#else
// Other C libraries cannot have their malloc replaced.
void* operator new(size_t size) {
  void* memory = ++allocations == failing_allocation ? nullptr : std::malloc(size + 1);
  return memory != nullptr ? memory : throw std::bad_alloc();
}
void operator delete(void* memory) noexcept { std::free(memory); }
void operator delete(void* memory, size_t /*size*/) noexcept { std::free(memory); }
#endif
// NOLINTEND(bugprone-reserved-identifier)
