#pragma once

#include <optional>

#include "extract/problem.hpp"

namespace satura::extraction {

// An optimal choice by branch and bound, if the problem has at most 64 classes and few enough steps settle it. Most
// parts of a network's e-graph do. The nodes must be finite in cost, and in order of their classes.
std::optional<Choice> enumerate_small(const Problem& problem);

}  // namespace satura::extraction
