#pragma once

#include "rules/language/rule.hpp"

namespace satura {

// Runs a rule's expressions. The terms that they build are drafts, so the e-graph does not change.
// A term that is ill-formed for the tensors at hand is a failure; a fault of the rule itself throws Error.
class Evaluator {
 public:
  Evaluator(const TensorEGraph& tensors, Bindings& bindings) : tensors_(tensors), bindings_(bindings) {}

  Datum evaluate(const Expression& expression);
  // Appends the expression's value, or each of its values if it is repeated. False if one fails.
  bool append(const Expression& expression, Datum::List& values);
  // Binds the `let`s. Returns the index of the first condition that does not hold, if any.
  std::optional<size_t> first_refusal(std::span<const Condition> conditions);
  // A value where a tensor like `model` is wanted: a number fills that shape.
  std::optional<Term> as_term(const Datum& value, const Facts& model, const Location& location) const;

 private:
  Datum evaluate_call(const Expression& call);
  Datum evaluate_lazily(const Expression& call);
  Datum build(const Expression& call, const Datum::List& operands);
  bool append_repeats(const Expression& expression, Datum::List& values);

  const TensorEGraph& tensors_;
  Bindings& bindings_;
};

}  // namespace satura
