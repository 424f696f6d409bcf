#pragma once

#include "rules/language/rule.hpp"
#include "rules/syntax/definitions.hpp"

namespace satura {

// Resolves a tensor rule's operators, attributes, functions and variables. Throws Error with the place.
Rule compile_rule(const RuleSyntax& syntax, const Definitions& definitions, const OperatorSet& operators = {});

}  // namespace satura
