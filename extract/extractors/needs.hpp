#pragma once

#include "extract/extractors/bottom_up.hpp"

namespace satura::extraction {

// What holds for every valid choice. Both lists may miss cases, but never err.
struct Needs {
  std::vector<bool> required;  // of each class: the roots reach it
  std::vector<bool> useless;   // of each node: it has no finite term, or each of its terms runs through its own class
};

Needs find_needs(const Topology& topology, const Derivation& derivation);

}  // namespace satura::extraction
