#include "extract/extractors/bottom_up.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <queue>

namespace satura::extraction {

double saturated(double value) {
  constexpr double kLargest = std::numeric_limits<double>::max();
  return std::clamp(value, -kLargest, kLargest);
}

double node_value(const Problem& problem, NodeIndex node, std::span<const double> values, const Weighting& weighting) {
  double below = 0;
  for (const ClassIndex child : problem.children(node)) {
    const double paid = weighting.shares.empty() ? values[child] : values[child] * weighting.shares[child];
    below = weighting.dearest_child_only ? std::max(below, paid) : below + paid;
  }
  return saturated(below + (weighting.costs.empty() ? problem.cost(node) : weighting.costs[node]));
}

Derivation derive(const Topology& topology, const Weighting& weighting) {
  const Problem& problem = topology.problem;
  Derivation result{Choice(problem.class_count(), kNoNode), {}, std::vector<double>(problem.class_count(), HUGE_VAL)};
  result.order.reserve(problem.class_count());
  std::vector<uint32_t> unsettled_children(problem.node_count());
  for (const NodeIndex node : problem.nodes()) unsettled_children[node] = problem.children(node).size();

  using Offer = std::pair<double, NodeIndex>;
  std::priority_queue<Offer, std::vector<Offer>, std::greater<>> offers;
  const auto offer = [&](NodeIndex node) {
    const ClassIndex owner = problem.owner(node);
    if (unsettled_children[node] != 0 || result.choice[owner] != kNoNode) return;
    const double value = node_value(problem, node, result.values, weighting);
    if (value >= result.values[owner]) return;
    result.values[owner] = value;
    offers.emplace(weighting.order_by_share ? value * weighting.shares[owner] : value, node);
  };
  for (uint32_t group = 0; group < topology.groups.size(); ++group) {
    for (const ClassIndex eclass : topology.groups[group]) std::ranges::for_each(topology.members[eclass], offer);
    while (!offers.empty()) {
      const NodeIndex node = offers.top().second;
      const ClassIndex eclass = problem.owner(node);
      offers.pop();
      if (result.choice[eclass] != kNoNode) continue;
      result.choice[eclass] = node;
      result.order.push_back(eclass);
      for (const NodeIndex user : topology.users[eclass]) {
        if (--unsettled_children[user] == 0 && topology.same_group(problem.owner(user), eclass)) offer(user);
      }
    }
  }
  for (const ClassIndex root : problem.roots()) {
    if (result.choice[root] == kNoNode) throw NoFiniteTerm(root);
  }
  return result;
}

}  // namespace satura::extraction
