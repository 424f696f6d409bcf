#pragma once

#include <functional>
#include <vector>

#include "engine/ir/math_level.hpp"
#include "engine/ir/operator.hpp"
#include "rules/syntax/rule_file.hpp"

namespace satura {

// Null if there is no operator of that name.
using OperatorLookup = std::function<const Operator*(std::string_view)>;

// What the head and the marks of a declaration say beyond its Operator.
struct Signature {
  std::vector<SExpr> operands;  // variables; a repeated one is the last
  MathLevel level = MathLevel::Exact;
  bool opens = true;
  bool closes = true;
  bool opens_to_lower = false;  // its parts have kernels to choose among
  bool is_interim = false;      // lowering rules pass through it, and extraction leaves it
};

// Fills in the name, arity, attributes and marks of `entry`, which then refers to the text of `syntax`. Throws Error.
Signature read_signature(const DeclarationSyntax& syntax, bool standard, Operator& entry);

// Fills in what follows from the body whatever the operands are: the family, and the operands that decide a shape or
// have a type of their own. `syntax` has its definitions expanded.
void derive_properties(const DeclarationSyntax& syntax, const Signature& signature, const OperatorLookup& lookup,
                       Operator& entry);

}  // namespace satura
