#pragma once

#include <string>

#include "frontends/satura.hpp"
#include "rules/syntax/sexpr.hpp"

namespace satura::testing {

// A graph from statements such as these, where constants and parameters hold seeded values:
//
//   (input x [batch 3]) (input n [2] int64) (const w [3 3]) (positive s [3]) (parameter b [3])
//   (let h (MatMul x w))
//   (output (Softmax (Add h 1) :axis 1))
//
// A number is a scalar like its neighbours, a list of integers is int64, and (tensor [2 1] [1.5 2]) is float32.
Graph sketch(std::span<const SExpr> statements);
Graph sketch(const std::string& text);

// The graph's operators in alphabetical order, as in "Add MatMul MatMul".
std::string operators_of(const Graph& graph);
// Checks that `after` computes what `before` does, in the reference interpreter and on the kernels.
void check_equivalent(const Graph& before, const Graph& after, MathLevel level = MathLevel::Real);

}  // namespace satura::testing
