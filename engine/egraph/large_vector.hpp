#pragma once

#include <cstddef>
#include <vector>

namespace satura {

void* allocate_large(size_t bytes);
void free_large(void* block, size_t bytes) noexcept;

// Puts big blocks on huge pages where the system has them. An e-graph's tables are read at random, and would otherwise
// spend much of their time on page faults and TLB misses.
template <class T>
struct LargeAllocator {
  using value_type = T;

  LargeAllocator() = default;
  template <class Other>
  explicit LargeAllocator(const LargeAllocator<Other>& /*other*/) {}

  T* allocate(size_t count) { return static_cast<T*>(allocate_large(count * sizeof(T))); }
  void deallocate(T* block, size_t count) noexcept { free_large(block, count * sizeof(T)); }
  bool operator==(const LargeAllocator&) const = default;
};

template <class T>
using LargeVector = std::vector<T, LargeAllocator<T>>;

}  // namespace satura
