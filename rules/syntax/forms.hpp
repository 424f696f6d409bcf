#pragma once

#include "rules/syntax/definitions.hpp"

namespace satura {

// One direction of a rule, for one choice of its `for` variables, with every definition expanded. Rules over tensors
// and over plain terms are both compiled from these.
struct FormSyntax {
  std::vector<SExpr> left;
  std::vector<SExpr> right;
  std::vector<Clause> clauses;
  bool reversed = false;
};

// Throws Error.
std::vector<FormSyntax> forms_of(const RuleSyntax& rule, const Definitions& definitions);

}  // namespace satura
