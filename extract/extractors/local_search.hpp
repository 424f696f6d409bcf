#pragma once

#include "extract/extractors/deadline.hpp"
#include "extract/extractors/topology.hpp"

namespace satura::extraction {

struct Effort {
  size_t budget;  // in steps of a few nanoseconds each
  // From 0 to 1: how long to go on while nothing shows that the problem is hard.
  double persistence = 1;
};

// Iterated local search. It disturbs the choice at one place, descends from there, and keeps the outcome unless that is
// dearer. It ends when that has long been fruitless, or when the budget is spent.
// `start` is valid, and has a node for every class that has a finite term.
Choice local_search(const Topology& topology, const Choice& start, uint64_t seed, Effort effort, Deadline& deadline);

}  // namespace satura::extraction
