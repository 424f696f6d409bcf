#pragma once

#include <functional>

#include "engine/facts/tensor_egraph.hpp"

// Between terms and the bodies of operators.
namespace satura {

// An e-graph that stays empty, for terms that are drafts throughout.
const TensorEGraph& empty_egraph();

// Stands for an input of a body.
Term placeholder(Info info);

// The graph that computes `outputs` from `inputs`, which are named by their places. Equal subterms become one node.
// The terms may hold no class but through an input.
Graph graph_of(const TensorEGraph& tensors, std::span<const Term> inputs, std::span<const Term> outputs);

// The outputs of `body` on `operands`. Throws Error for a side effect or an opaque node.
std::vector<Term> draft_body(const TensorEGraph& tensors, const Graph& body, std::span<const Term> operands);

// A Scan over the first axis of `sequences`: its last states, and then the stacks of what it emitted.
// `step` gets the states and then a row of each sequence, and returns the next states and then what it emits. What it
// computes from neither is computed once, outside. If it returns nothing, so does this. Throws Error.
std::vector<Term> draft_scan(const TensorEGraph& tensors, std::span<const Term> states, std::span<const Term> sequences,
                             const std::function<std::vector<Term>(std::span<const Term>)>& step);

// An int64 vector of `sizes`, whose symbols are worked out from the shapes of `sources`. Nothing if one is not there.
std::optional<Term> draft_sizes(const TensorEGraph& tensors, const Shape& sizes, std::span<const Term> sources);

}  // namespace satura
