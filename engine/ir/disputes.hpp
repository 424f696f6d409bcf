#pragma once

#include "engine/ir/error.hpp"
#include "engine/ir/graph.hpp"

// Uses on which runtimes disagree (see Resolved::disputed). A graph that may be saved keeps them as they were spelled.
// One that Satura is about to run needs only the specification's reading.
namespace satura {

// Thrown where such a use would have to be treated as any other.
struct DisputedUse : Error {
  using Error::Error;
};

// As `resolve`, but a disputed use too gets the sizes and the normal form that ONNX's specification gives it.
Resolved resolve_as_specified(const Operator& op, Attributes attributes, OperandInfos operands, size_t result_count);

// The graph with each disputed use spelled so that every runtime reads it as the specification does, as far as its
// operands' shapes allow. Nothing if there is no such use.
std::optional<Graph> with_disputes_settled(const Graph& graph);

}  // namespace satura
