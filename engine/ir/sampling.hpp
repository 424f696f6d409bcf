#pragma once

#include <cstdint>
#include <span>

#include "engine/ir/interpreter.hpp"

namespace satura {

// Seeded values for each input that is not in `given` and has no default; the same on every machine. Floats are
// standard normal; integers are 0 or 1, which suits indices and masks alike. A symbolic dimension gets a small size,
// the same wherever it stands.
Feeds sample_feeds(const Graph& graph, uint64_t seed, Feeds given = {});

// How far one list of results is from another.
struct Discrepancy {
  double largest = 0;     // the largest absolute difference; infinite if types, shapes, NaNs or infinities differ
  double relative = 0;    // the largest difference as a share of its tensor's largest finite magnitude
  bool same_bits = true;  // apart from the payloads of NaNs
  size_t output = 0;      // where `relative` was found
  int64_t element = 0;
};

// Any difference in an integer or bool tensor is infinite.
Discrepancy discrepancy(std::span<const Tensor> got, std::span<const Tensor> want);

}  // namespace satura
