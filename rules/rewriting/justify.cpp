#include "rules/rewriting/justify.hpp"

#include <unordered_map>

namespace satura::matching {
namespace {

template <class NodeOfPart, class WitnessOfVariable>
std::vector<WitnessId> instantiate(EGraph& egraph, const Pattern& pattern, NodeOfPart node_of,
                                   WitnessOfVariable witness_of) {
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
      case Pattern::Kind::AnyArity: witnesses.push_back(proofs.of(node)); break;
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

std::vector<WitnessId> left_witnesses(EGraph& egraph, const Pattern& left, const Match& match) {
  return instantiate(
      egraph, left, [&](PatternId part) { return match.node(part); },
      [&](uint32_t variable) { return variable_witness(egraph, left, match, variable); });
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
  Proofs& proofs = *egraph.proofs();
  std::unordered_map<ClassId, WitnessId> known;
  for (const WitnessId witness : left) known.emplace(egraph.class_of(proofs.node(witness)), witness);
  const auto witness_of = [&](ClassId id) {
    const auto found = known.find(egraph.find(id));
    return found != known.end() ? found->second : proofs.of(id);
  };
  std::vector<WitnessId> children;
  for (const NodeId node : trail) {
    children.clear();
    for (const ClassId child : egraph.children(node)) children.push_back(witness_of(child));
    known[egraph.class_of(node)] = proofs.variant(egraph, node, children);
  }
  return witness_of(result);
}

}  // namespace satura::matching
