#pragma once

#include "engine/egraph/egraph.hpp"
#include "engine/egraph/term.hpp"

namespace satura {

// The cost of a term from its top node and its children's costs. It must be no less than any of those, and must not
// fall when one of them rises.
using TermCost = std::function<double(NodeId node, std::span<const double> children)>;

// The number of nodes of a term written out as a tree.
double term_size(NodeId node, std::span<const double> children);

// The cheapest term of each of `roots`, priced as a tree. The e-graph must be rebuilt.
std::vector<TermId> cheapest_terms(const EGraph& egraph, std::span<const ClassId> roots, TermDag& terms,
                                   const TermCost& cost = term_size);

}  // namespace satura
