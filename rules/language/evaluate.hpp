#pragma once

#include "rules/language/rule.hpp"

namespace satura {

// One use of a declared operator, as the expressions of its body see it.
class Environment {
 public:
  virtual ~Environment() = default;

  // Of a variable that the expression itself does not bind.
  virtual Datum value(Slot slot) = 0;
  // The tensors whose shapes can supply a symbolic size at run time.
  virtual std::span<const Term> operands() const = 0;
};

// Runs a rule's expressions. The terms that they build are drafts, so the e-graph does not change.
// A term that is ill-formed for the tensors at hand is a failure; a fault of the rule itself throws Error.
// In an Environment an ill-formed term throws Error too, and a failure only means that too little is known.
class Evaluator {
 public:
  Evaluator(const TensorEGraph& tensors, Bindings& bindings, Environment* environment = nullptr)
      : tensors_(tensors), bindings_(bindings), environment_(environment) {}

  Datum evaluate(const Expression& expression);
  // Appends the expression's value, or each of its values if it is repeated. False if one fails.
  bool append(const Expression& expression, Datum::List& values);
  // Binds the `let`s. Returns the index of the first condition that does not hold, if any.
  std::optional<size_t> first_refusal(std::span<const Condition> conditions);
  // A value where a tensor like `model` is wanted: a number fills that shape.
  std::optional<Term> as_term(const Datum& value, const Facts& model, const Location& location) const;
  // A tensor as it is, and numbers as a tensor of `dtype`. Throws TypeError.
  std::optional<Term> as_operand(const Datum& value, DType dtype) const;

 private:
  Datum value_of(Slot slot);
  template <class Action>
  Datum unless_ill_formed(Action action) const;
  Datum evaluate_let(const Expression& let);
  Datum accumulate(const Expression& loop);
  Datum evaluate_scan(const Expression& scan);
  std::optional<Attributes> attributes_of(const Expression& call);
  Datum evaluate_call(const Expression& call);
  Datum evaluate_lazily(const Expression& call);
  Datum build(const Expression& call, const Datum::List& operands);
  bool append_repeats(const Expression& expression, Datum::List& values);

  const TensorEGraph& tensors_;
  Bindings& bindings_;
  Environment* environment_;
};

}  // namespace satura
