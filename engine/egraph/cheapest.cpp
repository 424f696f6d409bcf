#include "engine/egraph/cheapest.hpp"

#include <numeric>
#include <queue>
#include <stdexcept>
#include <utility>

namespace satura {
namespace {

// Knuth's form of Dijkstra's algorithm: classes settle in order of cost, and a node is priced once, when its last child
// has settled. So the choices have no cycle, whatever the costs.
class CheapestFirst {
 public:
  CheapestFirst(const EGraph& egraph, const TermCost& cost)
      : egraph_(egraph), cost_(cost), best_(egraph.class_bound()), unsettled_children_(egraph.node_bound()) {
    for (const NodeId node : egraph.nodes()) {
      unsettled_children_[index_of(node)] = egraph.children(node).size();
      if (egraph.children(node).empty()) offer(node);
    }
  }

  NodeId choose(ClassId id) {
    while (!best_[index_of(id)].settled) settle_next();
    return best_[index_of(id)].node;
  }

 private:
  struct Best {
    double cost = 0;
    NodeId node = kNoNode;
    bool settled = false;
  };
  using Offer = std::pair<double, ClassId>;

  void offer(NodeId node) {
    Best& best = best_[index_of(egraph_.class_of(node))];
    if (best.settled) return;
    child_costs_.clear();
    for (const ClassId child : egraph_.children(node)) child_costs_.push_back(best_[index_of(child)].cost);
    const double cost = cost_(node, child_costs_);
    if (best.node == kNoNode || cost < best.cost) {
      best = {cost, node};
      queue_.emplace(cost, egraph_.class_of(node));
    } else if (cost == best.cost) {
      best.node = std::min(best.node, node);  // the older node, which keeps the input where nothing is gained
    }
  }

  // The queue cannot run dry: every class was founded by a finite term.
  void settle_next() {
    const ClassId id = queue_.top().second;
    queue_.pop();
    if (std::exchange(best_[index_of(id)].settled, true)) return;
    for (const NodeId parent : egraph_.parents(id)) {
      if (--unsettled_children_[index_of(parent)] == 0) offer(parent);
    }
  }

  const EGraph& egraph_;
  const TermCost& cost_;
  LargeVector<Best> best_;
  LargeVector<uint32_t> unsettled_children_;
  std::priority_queue<Offer, std::vector<Offer>, std::greater<>> queue_;
  std::vector<double> child_costs_;
};

}  // namespace

double term_size(NodeId /*node*/, std::span<const double> children) {
  return std::accumulate(children.begin(), children.end(), 1.0);
}

std::vector<TermId> cheapest_terms(const EGraph& egraph, std::span<const ClassId> roots, TermDag& terms,
                                   const TermCost& cost) {
  if (!egraph.is_rebuilt()) throw std::logic_error("rebuild the e-graph before taking terms from it");
  CheapestFirst search(egraph, cost);
  return chosen_terms(
      egraph, roots, [&](ClassId id) { return search.choose(id); }, terms);
}

}  // namespace satura
