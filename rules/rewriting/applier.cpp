#include "rules/rewriting/applier.hpp"

#include "engine/ir/error.hpp"
#include "rules/rewriting/justify.hpp"

namespace satura::matching {

std::optional<uint32_t> Applier::apply(std::span<const uint32_t> words) {
  const size_t parts = rewrite_.left.parts().size();
  left_classes_.resize(parts);
  left_nodes_.resize(parts);
  for (size_t i = 0; i < parts; ++i) {
    left_classes_[i] = egraph_.find(ClassId{words[i]});
    left_nodes_[i] = NodeId{words[parts + i]};
  }
  const Match match(rewrite_.left, left_classes_, left_nodes_);
  if (rewrite_.guard && !rewrite_.guard(egraph_, match)) return 0;

  Proofs* proofs = egraph_.proofs();
  if (proofs != nullptr) proofs->start_tracing();
  const Outcome outcome = rewrite_.action ? rewrite_.action->apply(egraph_, match) : add_right_side(match);
  const auto trail = proofs != nullptr ? proofs->stop_tracing() : std::span<const NodeId>();
  if (outcome.classes.empty()) return outcome.refusal;
  if (outcome.classes.size() != rewrite_.left.roots().size()) {
    throw Error("its action must return one class for each pattern on the left");
  }
  for (size_t root = 0; root < outcome.classes.size(); ++root) {
    if (outcome.classes[root] != kNoClass) merge_root(match, root, outcome, trail);
  }
  return std::nullopt;
}

Outcome Applier::add_right_side(const Match& match) {
  right_classes_.clear();
  right_nodes_.clear();
  for (const Pattern::Part& part : rewrite_.right.parts()) {
    children_.clear();
    for (const PatternId child : part.children) children_.push_back(right_classes_[index_of(child)]);
    const bool is_variable = part.kind == Pattern::Kind::Variable;
    right_nodes_.push_back(is_variable ? kNoNode : egraph_.add_node(part.op, part.payload.value_or(0), children_));
    right_classes_.push_back(is_variable ? match.variable(part.variable) : egraph_.class_of(right_nodes_.back()));
  }
  Outcome outcome;
  for (const PatternId root : rewrite_.right.roots()) outcome.classes.push_back(right_classes_[index_of(root)]);
  return outcome;
}

void Applier::merge_root(const Match& match, size_t root, const Outcome& outcome, std::span<const NodeId> trail) {
  const ClassId result = outcome.classes[root];
  if (egraph_.proofs() == nullptr) {
    egraph_.merge(match.root(root), result);
  } else if (egraph_.find(result) != egraph_.find(match.root(root))) {
    const std::vector<WitnessId> left = left_witnesses(egraph_, rewrite_.left, match, outcome.premises);
    const WitnessId from = left[index_of(rewrite_.left.roots()[root])];
    const WitnessId to = rewrite_.action ? traced_witness(egraph_, left, trail, result)
                                         : right_witness(egraph_, rewrite_, left, right_nodes_, root);
    rewrite_.reversed ? egraph_.merge(to, from) : egraph_.merge(from, to);
  }
}

}  // namespace satura::matching
