#pragma once

#include "extract/extractors/deadline.hpp"
#include "extract/extractors/topology.hpp"

namespace satura::extraction {

// Iterated local search. It disturbs the choice at one place, descends from there, and keeps the outcome unless that is
// dearer. It ends when that has long been fruitless, or after `budget` steps of a few nanoseconds each.
// `start` is valid, and has a node for every class that has a finite term.
Choice local_search(const Topology& topology, const Choice& start, uint64_t seed, size_t budget, Deadline& deadline);

}  // namespace satura::extraction
