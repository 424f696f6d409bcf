#include "engine/egraph/large_vector.hpp"

#include <sys/mman.h>

#include <cstdint>
#include <new>

namespace satura {
namespace {

constexpr size_t kHugePage = size_t{2} << 20;
// Clearing a huge page takes about as long as faulting in a quarter of it page by page.
constexpr size_t kLargeBlock = kHugePage / 2;

size_t in_whole_pages(size_t bytes) { return (bytes + kHugePage - 1) / kHugePage * kHugePage; }

}  // namespace

void* allocate_large(size_t bytes) {
  if (bytes < kLargeBlock) return ::operator new(bytes);
  const size_t size = in_whole_pages(bytes);
  void* mapped = mmap(nullptr, size + kHugePage, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (mapped == MAP_FAILED) throw std::bad_alloc();
  // A huge page must be aligned, so map one too many and trim both ends.
  const auto address = reinterpret_cast<uintptr_t>(mapped);
  const size_t lead = in_whole_pages(address) - address;
  char* block = static_cast<char*>(mapped) + lead;
  if (lead > 0) munmap(mapped, lead);
  munmap(block + size, kHugePage - lead);
#ifdef MADV_HUGEPAGE
  madvise(block, size, MADV_HUGEPAGE);
#endif
  return block;
}

void free_large(void* block, size_t bytes) noexcept {
  if (bytes < kLargeBlock) {
    ::operator delete(block);
  } else {
    munmap(block, in_whole_pages(bytes));
  }
}

}  // namespace satura
