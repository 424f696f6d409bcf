#pragma once

#include "extract/problem.hpp"

namespace satura::extraction {

// A smaller problem that stands for some of another's choices.
struct Part {
  Problem problem;
  std::vector<NodeIndex> origins;  // of each node, the node of the other problem that it stands for
};

// One round of simplifications that keep an optimum:
// - nodes go that are on no valid choice, or that another node of their class beats in both cost and children;
// - a class that every choice pays for becomes a root, and the edges to it go unless they may close a cycle;
// - a class left with one node is folded into its users, if it is free or they are all of one class.
// Classes that are decided get their node in `settled`, a choice for `problem`. In the result, nodes
// have distinct children, and those of one class are in order of cost. Throws NoFiniteTerm.
Part prune(const Problem& problem, Choice& settled);

}  // namespace satura::extraction
