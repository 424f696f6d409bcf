#include "engine/exec/runtime/pages.hpp"

#include <fmt/format.h>
#include <sys/mman.h>

#include <cstring>
#include <new>

#include "engine/ir/error.hpp"

namespace satura::exec {
namespace {

Pages mapped_pages(size_t bytes) {
  void* const start = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (start == MAP_FAILED)
    throw Error(fmt::format("running the graph needs {} MB at once, which is more memory than there is", bytes >> 20));
  return {static_cast<std::byte*>(start), [bytes](std::byte* pages) { munmap(pages, bytes); }};
}

}  // namespace

Pages allocate_pages(size_t bytes) {
  constexpr size_t kHugePage = size_t{2} << 20;
  if (bytes < kHugePage / 8) {
    static constexpr std::align_val_t kLine{64};
    void* const start = std::memset(operator new(bytes, kLine), 0, bytes);
    return {static_cast<std::byte*>(start), [](std::byte* block) { operator delete(block, kLine); }};
  }
  // Even a block that is smaller than a huge page gains by one: it then spreads evenly over the sets of the L2 cache.
  const size_t whole = (bytes + kHugePage - 1) / kHugePage * kHugePage;
  Pages pages = mapped_pages(whole + kHugePage);
  std::byte* const start = pages.get() + (0 - reinterpret_cast<uintptr_t>(pages.get())) % kHugePage;
#ifdef MADV_HUGEPAGE
  madvise(start, whole, MADV_HUGEPAGE);
#endif
  return {std::move(pages), start};
}

Pages executable_pages(std::span<const std::byte> code) {
  if (code.empty()) return nullptr;
  Pages pages = mapped_pages(code.size());
  std::memcpy(pages.get(), code.data(), code.size());
  return mprotect(pages.get(), code.size(), PROT_READ | PROT_EXEC) == 0 ? pages : nullptr;
}

}  // namespace satura::exec
