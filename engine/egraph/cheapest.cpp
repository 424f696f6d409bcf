#include "engine/egraph/cheapest.hpp"

#include <cmath>
#include <map>
#include <numeric>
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

  void offer(NodeId node) {
    Best& best = best_[index_of(egraph_.class_of(node))];
    if (best.settled) return;
    child_costs_.clear();
    for (const ClassId child : egraph_.children(node)) child_costs_.push_back(best_[index_of(child)].cost);
    const double cost = cost_(node, child_costs_);
    if (std::isnan(cost)) throw std::invalid_argument("a cost function returned NaN");
    if (best.node == kNoNode || cost < best.cost) {
      best = {cost, node};
      queue_[cost].push_back(egraph_.class_of(node));
    } else if (cost == best.cost) {
      best.node = std::min(best.node, node);  // the older node, which keeps the input where nothing is gained
    }
  }

  // Settles all the classes of the next cost. Each stage is a loop of its own, so that its cache misses overlap.
  // The queue cannot run dry: every class was founded by a finite term.
  void settle_next() {
    std::vector<ClassId> classes = std::move(queue_.extract(queue_.begin()).mapped());
    std::erase_if(classes, [this](ClassId id) { return std::exchange(best_[index_of(id)].settled, true); });
    parents_.clear();
    for (const ClassId id : classes) {
      for (const NodeId parent : egraph_.parents(id)) parents_.push_back(parent);
    }
    size_t ready = 0;
    for (const NodeId parent : parents_) {
      parents_[ready] = parent;
      ready += --unsettled_children_[index_of(parent)] == 0 ? 1 : 0;
    }
    offer_all(std::span(parents_).first(ready));
  }

  void offer_all(std::span<const NodeId> nodes) {
    constexpr size_t kAtOnce = 64;
    for (size_t first = 0; first < nodes.size(); first += kAtOnce) {
      const auto some = nodes.subspan(first, std::min(kAtOnce, nodes.size() - first));
      for (const NodeId node : some) {
        __builtin_prefetch(&best_[index_of(egraph_.class_of(node))]);
        for (const ClassId child : egraph_.children(node)) __builtin_prefetch(&best_[index_of(child)]);
      }
      for (const NodeId node : some) offer(node);
    }
  }

  const EGraph& egraph_;
  const TermCost& cost_;
  LargeVector<Best> best_;
  LargeVector<uint32_t> unsettled_children_;
  std::map<double, std::vector<ClassId>> queue_;
  std::vector<NodeId> parents_;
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
