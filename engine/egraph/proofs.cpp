#include "engine/egraph/proofs.hpp"

#include <algorithm>
#include <stdexcept>

#include "engine/egraph/egraph.hpp"

namespace satura {

Proofs::Reason Proofs::Reason::reversed() const {
  if (kind == Kind::Forward) return {Kind::Backward, cause};
  if (kind == Kind::Backward) return {Kind::Forward, cause};
  return *this;
}

// Its children are the last `arity` of `children_`.
WitnessId Proofs::add_witness(NodeId node, size_t arity) {
  if (std::max(witnesses_.size(), children_.size()) >= index_of(kNoWitness)) {
    throw std::length_error("the proofs have outgrown their 32-bit ids; set a lower node limit");
  }
  witnesses_.push_back({node, static_cast<uint32_t>(children_.size() - arity), static_cast<uint32_t>(arity)});
  return static_cast<WitnessId>(witnesses_.size() - 1);
}

void Proofs::add_founder(NodeId node, std::span<const ClassId> children) {
  for (const ClassId child : children) children_.push_back(of(child));
  founders_.push_back(add_witness(node, children.size()));
}

WitnessId Proofs::variant(const EGraph& egraph, NodeId node, std::span<const WitnessId> children) {
  const WitnessId founder = of(node);
  if (std::equal(children.begin(), children.end(), this->children(founder).begin())) return founder;
  children_.insert(children_.end(), children.begin(), children.end());
  const WitnessId added = add_witness(node, children.size());
  witnesses_.back().up = {founder, congruence(egraph, added, founder)};
  return added;
}

Proofs::Reason Proofs::congruence(const EGraph& egraph, WitnessId a, WitnessId b) const {
  const auto first_class = [&](WitnessId id) { return egraph.class_of(node(children(id)[0])); };
  return {children(a).size() == 2 && first_class(a) != first_class(b) ? Kind::Crossed : Kind::Congruent};
}

void Proofs::link(WitnessId from, WitnessId to, Reason reason, bool keeps_from) {
  WitnessId at = keeps_from ? to : from;
  Edge edge = keeps_from ? Edge{from, reason.reversed()} : Edge{to, reason};
  while (at != kNoWitness) {
    const Edge old = std::exchange(witnesses_[index_of(at)].up, edge);
    edge = {at, old.reason.reversed()};
    at = old.to;
  }
}

// Climbs from both ends in turn, so that the time depends on the path between them and not on the tree's depth.
WitnessId Proofs::meeting_point(WitnessId a, WitnessId b) {
  std::vector<WitnessId> visited;
  while (a != kNoWitness || b != kNoWitness) {
    if (a != kNoWitness) {
      Witness& witness = witnesses_[index_of(a)];
      if (std::exchange(witness.visited, true)) break;
      visited.push_back(std::exchange(a, witness.up.to));
    }
    std::swap(a, b);
  }
  for (const WitnessId id : visited) witnesses_[index_of(id)].visited = false;
  if (a == kNoWitness) throw std::logic_error("the two terms are not known to be equal");
  return a;
}

std::vector<Proofs::Edge> Proofs::path(WitnessId from, WitnessId to) {
  const WitnessId top = meeting_point(from, to);
  std::vector<Edge> edges;
  for (WitnessId at = from; at != top; at = edges.back().to) edges.push_back(witnesses_[index_of(at)].up);
  const auto rising = static_cast<ptrdiff_t>(edges.size());
  for (WitnessId at = to; at != top; at = witnesses_[index_of(at)].up.to) {
    edges.push_back({at, witnesses_[index_of(at)].up.reason.reversed()});
  }
  std::reverse(edges.begin() + rising, edges.end());
  return edges;
}

}  // namespace satura
