#include "extract/extractors/tree.hpp"

#include "extract/extractors/bottom_up.hpp"
#include "extract/extractors/marks.hpp"

namespace satura::extraction {
namespace {

// Bellman-Ford rounds over a derivation. Negative costs need them: a class may be settled before its best node's child.
class TreeRelaxation {
 public:
  TreeRelaxation(const Topology& topology, Derivation& trees)
      : topology_(topology), problem_(topology.problem), trees_(trees), seen_(problem_.class_count()) {}

  void run() {
    const size_t budget = 50'000'000 + 50 * problem_.size();
    for (bool changed = true; changed;) {
      changed = false;
      for (const ClassIndex eclass : trees_.order) {
        for (const NodeIndex node : topology_.members[eclass]) {
          if (work_ > budget) return;
          changed |= relax(node);
        }
      }
    }
  }

 private:
  bool relax(NodeIndex node) {
    const ClassIndex owner = problem_.owner(node);
    work_ += 1 + problem_.children(node).size();
    for (const ClassIndex child : problem_.children(node)) {
      if (trees_.choice[child] == kNoNode) return false;
    }
    const double value = node_value(problem_, node, trees_.values, {});
    if (value >= trees_.values[owner] || (node != trees_.choice[owner] && closes_cycle(node))) return false;
    trees_.values[owner] = value;
    trees_.choice[owner] = node;
    return true;
  }

  bool closes_cycle(NodeIndex node) {
    const ClassIndex owner = problem_.owner(node);
    seen_.clear();
    for (std::vector<NodeIndex> pending{node}; !pending.empty();) {
      const auto children = problem_.children(pending.back());
      pending.pop_back();
      work_ += children.size();
      for (const ClassIndex child : children) {
        if (child == owner) return true;
        if (topology_.same_group(child, owner) && seen_.insert(child)) pending.push_back(trees_.choice[child]);
      }
    }
    return false;
  }

  const Topology& topology_;
  const Problem& problem_;
  Derivation& trees_;
  Marks seen_;
  size_t work_ = 0;
};

}  // namespace

Choice cheapest_trees(const Topology& topology) {
  Derivation trees = derive(topology);
  if (topology.problem.has_negative_cost()) TreeRelaxation(topology, trees).run();
  return std::move(trees.choice);
}

}  // namespace satura::extraction
