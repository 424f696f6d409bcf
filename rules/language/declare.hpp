#pragma once

#include "rules/language/declaration.hpp"
#include "rules/syntax/definitions.hpp"

// From the declarations of a file, which may name each other in any order, to operators.
namespace satura {

// Adds a user's operators to `operators`. The same text gives the same operator, wherever it is read.
// Throws Error with the place if one is recursive or ill-typed, or if its name is taken.
void declare(std::span<const DeclarationSyntax> syntax, const Definitions& definitions, OperatorSet& operators);

// The library's. This does not ask for the standard operators, which are made of its result.
std::vector<std::shared_ptr<const Declaration>> declare_standard(std::span<const DeclarationSyntax> syntax,
                                                                 const Definitions& definitions);

}  // namespace satura
