#pragma once

#include "rules/language/rule.hpp"
#include "rules/syntax/definitions.hpp"

// What the compilers of patterns and of expressions share.
namespace satura {

// The variables of one RuleForm.
class Scope {
 public:
  Scope(const Definitions& definitions, const OperatorSet& operators)
      : definitions_(definitions), operators_(operators) {}

  // `?x` and `?!x` are one variable.
  std::optional<Slot> find(const SExpr& variable) const;
  Slot bind(const SExpr& variable);
  // Throws Error if it is bound already.
  Slot bind_new(const SExpr& variable);
  // Ends the scope of a local variable. Its slot is not used again.
  void release(Slot slot) { names_[slot].clear(); }
  // Throws Error if it is not bound.
  Slot use(const SExpr& variable) const;
  void name_gradient() { names_[kGradientSlot] = "?dy"; }
  void name_order() { names_[kOrderSlot] = "order"; }
  void name_any_node() { names_[kAnyNodeSlot] = "(any)"; }
  bool has_any_node() const { return !names_[kAnyNodeSlot].empty(); }

  const std::vector<std::string>& names() const { return names_; }
  const Definitions& definitions() const { return definitions_; }
  const OperatorSet& operators() const { return operators_; }

 private:
  const Definitions& definitions_;
  const OperatorSet& operators_;
  std::vector<std::string> names_ = {"self", "", "", ""};
};

inline bool is_shared_variable(const SExpr& variable) { return variable.text.starts_with("?!"); }

// A number, `true`, `false`, a type's name, a string, or a list of these; otherwise a failure.
Datum literal_of(const SExpr& expression);

// `(Op operand... :name value ...)`, taken apart and checked against the operator table.
struct OperatorCall {
  const Operator* op = nullptr;
  std::vector<const SExpr*> operands;
  std::vector<std::pair<const AttributeSpec*, const SExpr*>> attributes;  // a null spec is `:attrs`
  const SExpr* result_count = nullptr;                                    // `:results`
};
// `items` starts with the operator. Throws Error.
OperatorCall operator_call(std::span<const SExpr> items, const Scope& scope);

TensorPattern compile_pattern(const SExpr& pattern, Scope& scope);
Expression compile_expression(const SExpr& expression, Scope& scope);

}  // namespace satura
