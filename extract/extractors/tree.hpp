#pragma once

#include "extract/extractors/topology.hpp"

namespace satura::extraction {

// The choice of least tree cost. If going round a cycle lowers a cost, no cheapest tree exists and the best acyclic
// choice is NP-hard to find: the result is then only valid. Throws NoFiniteTerm.
Choice cheapest_trees(const Topology& topology);

}  // namespace satura::extraction
