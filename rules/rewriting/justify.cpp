#include "rules/rewriting/justify.hpp"

#include <unordered_map>

namespace satura::matching {
namespace {

// The terms that stand for some classes.
class KnownTerms {
 public:
  explicit KnownTerms(EGraph& egraph) : egraph_(egraph), proofs_(*egraph.proofs()) {}

  void offer(WitnessId witness) { known_.emplace(egraph_.class_of(proofs_.node(witness)), witness); }

  WitnessId of(ClassId id) const {
    const auto found = known_.find(egraph_.find(id));
    return found != known_.end() ? found->second : proofs_.of(id);
  }

  // The node over the known terms, which then stands for its class.
  WitnessId build(NodeId node) {
    std::vector<WitnessId> children;
    for (const ClassId child : egraph_.children(node)) children.push_back(of(child));
    return known_[egraph_.class_of(node)] = proofs_.variant(egraph_, node, children);
  }

 private:
  EGraph& egraph_;
  Proofs& proofs_;
  std::unordered_map<ClassId, WitnessId> known_;
};

template <class NodeOfPart, class WitnessOfVariable>
std::vector<WitnessId> instantiate(EGraph& egraph, const Pattern& pattern, NodeOfPart node_of,
                                   WitnessOfVariable witness_of, KnownTerms* premises = nullptr) {
  Proofs& proofs = *egraph.proofs();
  std::vector<WitnessId> witnesses;
  std::vector<WitnessId> children;
  for (const Pattern::Part& part : pattern.parts()) {
    const NodeId node = node_of(static_cast<PatternId>(witnesses.size()));
    children.clear();
    for (const PatternId child : part.children) children.push_back(witnesses[index_of(child)]);
    switch (part.kind) {
      case Pattern::Kind::Variable: witnesses.push_back(witness_of(part.variable)); break;
      case Pattern::Kind::Node: witnesses.push_back(proofs.variant(egraph, node, children)); break;
      case Pattern::Kind::AnyArity:
        witnesses.push_back(premises != nullptr ? premises->build(node) : proofs.of(node));
        break;
    }
  }
  return witnesses;
}

// Any term of a variable's class would do. The one that the matched node was first built on saves a detour.
WitnessId variable_witness(const EGraph& egraph, const Pattern& left, const Match& match, uint32_t variable) {
  const Proofs& proofs = *egraph.proofs();
  const ClassId id = egraph.find(match.variable(variable));
  for (size_t part = 0; part < left.parts().size(); ++part) {
    if (left.parts()[part].kind != Pattern::Kind::Node) continue;
    for (const WitnessId child : proofs.children(proofs.of(match.node(static_cast<PatternId>(part))))) {
      if (egraph.class_of(proofs.node(child)) == id) return child;
    }
  }
  return proofs.of(id);
}

}  // namespace

std::vector<WitnessId> left_witnesses(EGraph& egraph, const Pattern& left, const Match& match,
                                      std::span<const NodeId> premises) {
  KnownTerms known(egraph);
  std::vector<WitnessId> below;
  for (auto node = premises.rbegin(); node != premises.rend(); ++node) below.push_back(known.build(*node));
  std::vector<WitnessId> witnesses = instantiate(
      egraph, left, [&](PatternId part) { return match.node(part); },
      [&](uint32_t variable) { return variable_witness(egraph, left, match, variable); },
      premises.empty() ? nullptr : &known);
  witnesses.insert(witnesses.end(), below.begin(), below.end());
  return witnesses;
}

WitnessId right_witness(EGraph& egraph, const Rewrite& rewrite, std::span<const WitnessId> left,
                        std::span<const NodeId> nodes, size_t root) {
  const std::vector<WitnessId> right = instantiate(
      egraph, rewrite.right, [&](PatternId part) { return nodes[index_of(part)]; },
      [&](uint32_t variable) { return left[index_of(rewrite.left.part_of_variable(variable))]; });
  return right[index_of(rewrite.right.roots()[root])];
}

WitnessId traced_witness(EGraph& egraph, std::span<const WitnessId> left, std::span<const NodeId> trail,
                         ClassId result) {
  KnownTerms known(egraph);
  for (const WitnessId witness : left) known.offer(witness);
  for (const NodeId node : trail) known.build(node);
  return known.of(result);
}

}  // namespace satura::matching
