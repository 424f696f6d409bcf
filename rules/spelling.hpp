#pragma once

#include "engine/ir/inlining.hpp"
#include "rules/rule_set.hpp"

namespace satura {

// Writes a use in other operators, for a target that lacks it or a cost model that forbids it.
class Speller {
 public:
  // Whether a resolved use may stand as it is.
  using Allowed = std::function<bool(const Node& node, OperandInfos operands)>;

  // Takes the `@fallback` rules of `rules`. These, and the bodies of operators, serve up to `level`.
  Speller(const RuleSet& rules, MathLevel level, Allowed allowed);

  // With the same rules.
  Speller with(MathLevel level, Allowed allowed) const;

  // The first other form of the node in which every use is allowed: by a fallback, or else by its body. Null if there
  // is none.
  std::shared_ptr<const Graph> spelled(const Node& node, OperandInfos operands) const {
    return spelled(node, operands, 0);
  }
  // With each node that is not allowed spelled, as far as it can be. Nothing if none is.
  std::optional<Graph> spelled(const Graph& graph) const;

 private:
  std::shared_ptr<const Graph> spelled(const Node& node, OperandInfos operands, int fallbacks) const;
  std::shared_ptr<const Graph> completed(const Graph& form, OperandInfos operands, int fallbacks) const;

  std::vector<std::shared_ptr<const Rule>> fallbacks_;
  MathLevel level_;
  Allowed allowed_;
};

}  // namespace satura
