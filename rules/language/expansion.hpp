#pragma once

#include "rules/language/declaration.hpp"
#include "rules/language/evaluate.hpp"

namespace satura {

// Works out the body of a declaration for one use. Its terms are drafts over placeholders for the operands.
class Expansion : private Environment {
 public:
  // An absent attribute that is required counts as unknown.
  Expansion(const Declaration& declaration, const Attributes& attributes, OperandInfos operands, size_t result_count);
  Expansion(const Expansion&) = delete;
  Expansion& operator=(const Expansion&) = delete;
  ~Expansion() override;

  // Runs the `require` and `normal` clauses in order, and records what they change in `use`, unless that is null.
  // Throws Misuse.
  void normalize(Resolved* use);
  // Empty if too little is known. Throws Error if a term is ill-formed.
  std::vector<Term> results();
  std::optional<Graph> graph();
  // What the use's reader knows of a result.
  Info info_of(const Term& result) const;

 private:
  Datum value(Slot slot) override;
  std::span<const Term> operands() const override { return operands_; }

  Term stand_in_for(const Info* operand);
  Datum evaluate(const Expression& expression);
  void normalize_operand(size_t index, const Datum& form, Resolved* use);
  void normalize_attribute(const AttributeSpec& spec, Slot slot, const Datum& form, Resolved* use);
  std::optional<Term> as_result(const Datum& value, const Location& location);

  const Declaration& declaration_;
  const Declaration::Compiled& compiled_;
  const TensorEGraph& tensors_;
  OperandInfos infos_;
  size_t result_count_;
  std::vector<Term> operands_;
  std::vector<std::optional<Datum>> values_;  // by Slot; a `let` is worked out when it is first read
  uint64_t first_named_dim_;
  uint64_t named_dims_ = 0;
};

}  // namespace satura
