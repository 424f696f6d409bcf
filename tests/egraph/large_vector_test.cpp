#include "engine/egraph/large_vector.hpp"

#include <doctest/doctest.h>

#include <cstdint>

namespace satura {
namespace {

TEST_CASE("a large vector keeps its contents from the heap through every remapping") {
  constexpr uint64_t kCount = 1'500'000;
  LargeVector<uint64_t> numbers;
  for (uint64_t i = 0; i < kCount; ++i) numbers.push_back(i);
  LargeVector<uint64_t> moved = std::move(numbers);
  uint64_t next = 0;
  CHECK(std::all_of(moved.begin(), moved.end(), [&](uint64_t number) { return number == next++; }));
  CHECK(next == kCount);
  moved.resize(1);
  moved.resize(3);
  CHECK(moved[2] == 0);
}

}  // namespace
}  // namespace satura
