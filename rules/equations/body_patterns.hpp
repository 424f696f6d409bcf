#pragma once

#include "rules/language/declaration.hpp"

namespace satura {

// The operators that one form of a declaration's body consists of, which is all that the matcher looks for.
struct BodyPattern {
  const Operator* op = nullptr;  // null at a leaf
  std::vector<BodyPattern> operands;
  std::optional<size_t> operand;  // of a leaf that is one of the declaration's operands; any other leaf is a constant
  // The declaration's attributes on which a constant leaf, or an attribute of `op`, depends.
  std::vector<size_t> attributes;
};

struct BodyPatterns {
  std::vector<BodyPattern> forms;
  // For each attribute, the values that the body's conditions compare it with.
  std::vector<Datum::List> choices;
};

// One form for each way through the body's `if`s, up to a limit. None for a body with a loop or with several results.
BodyPatterns body_patterns(const Declaration& declaration);

}  // namespace satura
