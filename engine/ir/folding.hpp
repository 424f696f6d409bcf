#pragma once

#include "engine/ir/graph.hpp"

namespace satura {

// Evaluates the nodes that read only constants, where that does not make the graph's constants larger. An outer
// product of two short vectors, or a second form of a weight that is still needed, stays an expression.
Graph fold_constants(const Graph& graph);

// As Graph::add_like, but the results are constants if all operands are, whatever their size.
ValueIds add_folded(Graph& graph, const Node& node, const ValueIds& operands);

}  // namespace satura
