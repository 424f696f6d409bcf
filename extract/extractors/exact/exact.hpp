#pragma once

#include "extract/extractors/decompose.hpp"

namespace satura::extraction {

// Improves the choices of the `unproved` parts and bounds their costs from below, until they are proved optimal or the
// deadline is reached. Returns the gap: no choice is cheaper than `parts.choice()` by more. Throws Error if the solver
// is needed and missing.
double close_gaps(Decomposition& parts, std::span<const uint32_t> unproved, Deadline& deadline);

}  // namespace satura::extraction
