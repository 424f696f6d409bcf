#pragma once

#include "rules/language/declaration.hpp"
#include "rules/rewriting/rewrite.hpp"

// An operator equals its body. Opening adds the body beside the operator, and closing the operator beside its body.
namespace satura {

// Both have no name yet. The e-graph must outlive them.
std::vector<Rewrite> opening_rewrites(TensorEGraph& tensors, const Operator& op);
std::vector<Rewrite> closing_rewrites(TensorEGraph& tensors, const Operator& op);

// Indices into refusal_reasons of a rule without conditions.
enum EquationRefusal : uint32_t { kBodyDiffers, kMustStayExact, kBodyIllFormed };

}  // namespace satura
