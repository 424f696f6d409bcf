#pragma once

#include <mutex>

#include "engine/ir/meaning.hpp"
#include "rules/language/rule.hpp"
#include "rules/language/signature.hpp"

namespace satura {

// An operator that a rule file declares by its body.
class Declaration : public Meaning {
 public:
  struct Clause {
    DeclarationClause::Kind kind;
    Slot slot;  // of a `let` or a `normal`
    Expression expression;
    std::string message;  // of a `require`
  };

  // The variables are the operands, the attributes, `results`, and the `let`s, in slots from `first_slot` on.
  struct Compiled {
    Slot first_slot = 0;
    size_t slots = 0;
    std::vector<Clause> clauses;
    std::vector<Expression> results;
  };

  // `syntax` has its definitions expanded. A user's declaration has the users' operators that it names in `uses`.
  // Throws Error.
  Declaration(DeclarationSyntax syntax, const OperatorLookup& lookup, std::optional<OperatorSet> uses);

  const DeclarationSyntax& syntax() const { return syntax_; }
  const Signature& signature() const { return signature_; }
  // Compiles the body on first use, since the library's name standard operators before there are any. Throws Error.
  const Compiled& compiled() const;

  void infer(OperandInfos operands, Resolved& use) const override;
  std::vector<Tensor> evaluate(const Attributes& attributes, OperandInfos operands, size_t result_count) const override;
  std::vector<std::string> declarations() const override;
  MathLevel level() const override { return signature_.level; }

  // Types for the operands with which the body is well-formed. Throws Error, with the place, if there are none.
  std::vector<DType> fitting_types() const;

 private:
  std::optional<Graph> make_body(const Attributes& attributes, OperandInfos operands,
                                 size_t result_count) const override;
  bool reads_value(size_t index, const Info& operand) const override;
  bool infer_from_body(OperandInfos operands, Resolved& use) const;
  void guess_types(OperandInfos operands, Resolved& use) const;

  DeclarationSyntax syntax_;
  Signature signature_;
  std::optional<OperatorSet> uses_;
  mutable std::once_flag compiling_;
  mutable Compiled compiled_;
  UseCache<Resolved> resolved_;
};

// Null for any other operator.
inline const Declaration* declaration_of(const Operator& op) { return dynamic_cast<const Declaration*>(op.meaning); }

}  // namespace satura
