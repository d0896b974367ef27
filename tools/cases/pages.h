#pragma once

// The operating system's pages of memory. Each function throws std::bad_alloc if the system refuses.

#include <cstddef>
#include <memory>

namespace posenc::cases {

size_t page_bytes();

// Addresses that take no memory, and fault until they are opened.
std::shared_ptr<char> reserve_pages(size_t bytes);

// `first` is the start of a page.
void open_pages(const void* first, size_t bytes);
void close_pages(const void* first, size_t bytes);

}  // namespace posenc::cases
