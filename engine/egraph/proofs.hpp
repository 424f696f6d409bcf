#pragma once

#include <span>
#include <utility>
#include <vector>

#include "engine/egraph/history.hpp"

namespace satura {

class EGraph;

// A concrete term of the e-graph: one of its nodes, with a witness for each child.
enum class WitnessId : uint32_t {};
inline constexpr WitnessId kNoWitness{UINT32_MAX};
constexpr size_t index_of(WitnessId id) { return static_cast<size_t>(id); }

// A forest over witnesses with one tree for each class, whose edges say why their ends are equal. The path between two
// witnesses never changes, and a congruence rests only on older edges, so explanations are finite.
class Proofs {
 public:
  enum class Kind : uint8_t {
    Forward,    // `cause` rewrites this end to the other
    Backward,   // or the other end to this one
    Congruent,  // the children are equal in order
    Crossed,    // the two children of a commutative node are equal crosswise
  };
  struct Reason {
    Kind kind = Kind::Congruent;
    CauseId cause = kGiven;

    Reason reversed() const;
  };
  struct Edge {
    WitnessId to = kNoWitness;
    Reason reason;
  };
  struct Merge {
    ClassId kept;
    ClassId absorbed;
    Provenance provenance;  // kGiven for a congruence too
  };

  // In the order in which they were made.
  std::span<const Merge> merges() const { return merges_; }
  // The term as which a class or a node was first added.
  WitnessId of(ClassId id) const { return founders_[index_of(id)]; }
  WitnessId of(NodeId node) const { return founders_[index_of(node)]; }
  // The node as another term. `children` are in its children's classes, swapped if it is commutative.
  WitnessId variant(const EGraph& egraph, NodeId node, std::span<const WitnessId> children);

  NodeId node(WitnessId id) const { return witnesses_[index_of(id)].node; }
  std::span<const WitnessId> children(WitnessId id) const {
    return std::span(children_).subspan(witnesses_[index_of(id)].first_child, witnesses_[index_of(id)].arity);
  }
  // The edges that lead from `from` to `to`, which must be in one class.
  std::vector<Edge> path(WitnessId from, WitnessId to);

  // Between these two calls, lists the nodes that `EGraph::add` finds or makes. That shows what an action built.
  void start_tracing() {
    trail_.clear();
    tracing_ = true;
  }
  std::span<const NodeId> stop_tracing() {
    tracing_ = false;
    return trail_;
  }

 private:
  friend class EGraph;

  struct Witness {
    NodeId node;
    uint32_t first_child;
    uint32_t arity;
    Edge up;
    bool visited = false;  // only within `path`
  };

  void trace(NodeId node) {
    if (tracing_) trail_.push_back(node);
  }
  void add_founder(NodeId node, std::span<const ClassId> children);
  WitnessId add_witness(NodeId node, size_t arity);
  Reason congruence(const EGraph& egraph, WitnessId a, WitnessId b) const;
  // Joins two trees by turning around the one whose class is absorbed, which is the smaller.
  void link(WitnessId from, WitnessId to, Reason reason, bool keeps_from);
  WitnessId meeting_point(WitnessId a, WitnessId b);

  std::vector<Witness> witnesses_;
  std::vector<WitnessId> children_;
  std::vector<WitnessId> founders_;  // while proofs are recorded each node founds a class, of the same number
  std::vector<Merge> merges_;
  std::vector<NodeId> trail_;
  bool tracing_ = false;
};

}  // namespace satura
