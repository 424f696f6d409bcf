#pragma once

#include "extract/extractors/topology.hpp"

namespace satura::extraction {

// A node for every class that has a finite term, with no cycle anywhere.
struct Derivation {
  Choice choice;
  std::vector<ClassIndex> order;  // those classes, children first
  std::vector<double> values;     // of each class's term
};

struct Weighting {
  // Of each class, the part of its value that a user pays. Empty: all of it.
  std::span<const double> shares;
  // Of each class, a node that counts as free. May be empty.
  std::span<const NodeIndex> favoured;
};

// The node's cost plus its part of its children's values. It saturates, so that it is never infinite or NaN.
double node_value(const Problem& problem, NodeIndex node, std::span<const double> values, const Weighting& weighting);

// Settles classes in the order of their values (Knuth's generalization of Dijkstra's algorithm), one group at a time.
// The values are the least possible unless a node on a cycle is worth less than its child. Throws NoFiniteTerm.
Derivation derive(const Topology& topology, const Weighting& weighting = {});

}  // namespace satura::extraction
