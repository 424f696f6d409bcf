#pragma once

#include <functional>

#include "engine/ir/graph.hpp"

// Putting graphs in the place of nodes, and of the bodies of nodes.
namespace satura {

// The graph to put in the place of a node, with an input for each operand and an output for each result. Null keeps it.
using Replacement = std::function<std::shared_ptr<const Graph>(const Node& node, OperandInfos operands)>;

// Its Meaning's body. Null also for a node that is marked as a side effect, which its body is not.
std::shared_ptr<const Graph> body_of(const Node& node, OperandInfos operands);

struct Inlined {
  Graph graph;
  std::vector<uint32_t> sources;  // for each node, the index of the one that it came from
};

// The nodes of a replacement are offered in their turn. Nothing if no node is replaced. Throws Error.
std::optional<Inlined> inlined(const Graph& graph, const Replacement& replacement);

// Passes each body of an If, a Loop or a Scan through `transform`, typed for its node's operands, and drops the
// captures that are then unread. Nothing if there is no such node.
std::optional<Graph> with_bodies(const Graph& graph, const std::function<Graph(const Graph&)>& transform);

}  // namespace satura
