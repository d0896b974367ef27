#include "cases/pages.h"

#include <new>

#ifdef _WIN32
#include <windows.h>
#else
#include <sys/mman.h>
#include <unistd.h>
#endif

namespace posenc::cases {
namespace {

void expect(bool granted) {
  if (!granted) throw std::bad_alloc();
}

}  // namespace

#ifdef _WIN32
size_t page_bytes() {
  SYSTEM_INFO system;
  GetSystemInfo(&system);
  return system.dwPageSize;
}

std::shared_ptr<char> reserve_pages(size_t bytes) {
  void* first = VirtualAlloc(nullptr, bytes, MEM_RESERVE, PAGE_NOACCESS);
  expect(first != nullptr);
  return {static_cast<char*>(first), [](char* pages) { VirtualFree(pages, 0, MEM_RELEASE); }};
}

void open_pages(const void* first, size_t bytes) {
  expect(VirtualAlloc(const_cast<void*>(first), bytes, MEM_COMMIT, PAGE_READWRITE) != nullptr);
}

void close_pages(const void* first, size_t bytes) {
  DWORD before = 0;
  expect(VirtualProtect(const_cast<void*>(first), bytes, PAGE_NOACCESS, &before) != 0);
}
#else
size_t page_bytes() { return static_cast<size_t>(sysconf(_SC_PAGESIZE)); }

std::shared_ptr<char> reserve_pages(size_t bytes) {
  void* first = mmap(nullptr, bytes, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  expect(first != MAP_FAILED);
  return {static_cast<char*>(first), [=](char* pages) { munmap(pages, bytes); }};
}

void open_pages(const void* first, size_t bytes) {
  expect(mprotect(const_cast<void*>(first), bytes, PROT_READ | PROT_WRITE) == 0);
}

void close_pages(const void* first, size_t bytes) { expect(mprotect(const_cast<void*>(first), bytes, PROT_NONE) == 0); }
#endif

}  // namespace posenc::cases
