#include "extract/extractors/greedy.hpp"

#include <algorithm>

#include "extract/extractors/bottom_up.hpp"
#include "extract/extractors/descent.hpp"
#include "extract/extractors/marks.hpp"

namespace satura::extraction {
namespace {

constexpr int kFlowPasses = 3;
// The descent's budget: this much, and this much more for each node and edge.
constexpr size_t kBaseDescent = 1'000'000;
constexpr size_t kDescentPerItem = 30;

// As if every class that could use a class did.
std::vector<double> hopeful_shares(const Topology& topology) {
  const Problem& problem = topology.problem;
  std::vector<double> shares(problem.class_count());
  Marks owners(problem.class_count());
  for (const ClassIndex eclass : problem.classes()) {
    owners.clear();
    double count = 0;
    for (const NodeIndex user : topology.users[eclass]) count += owners.insert(problem.owner(user)) ? 1 : 0;
    shares[eclass] = 1 / std::max(count, 1.0);
  }
  return shares;
}

std::vector<double> costs_favouring(const Problem& problem, const Choice& hint) {
  std::vector<double> costs(problem.node_count());
  for (const NodeIndex node : problem.nodes()) costs[node] = hint[problem.owner(node)] == node ? 0 : problem.cost(node);
  return costs;
}

// Classes that `choice` leaves out keep their shares.
void adopt_shares(const Problem& problem, const Choice& choice, std::vector<double>& shares) {
  const std::vector<ClassIndex> used = topological_order(problem, choice);
  std::vector<uint32_t> uses(problem.class_count());
  for (const ClassIndex root : problem.roots()) ++uses[root];
  for (const ClassIndex eclass : used) {
    for (const ClassIndex child : problem.children(choice[eclass])) ++uses[child];
  }
  for (const ClassIndex eclass : used) shares[eclass] = 1.0 / uses[eclass];
}

}  // namespace

Choice flow_choice(const Topology& topology, const Choice& hint, Deadline& deadline) {
  const Problem& problem = topology.problem;
  Choice best = derive(topology).choice;
  double best_cost = dag_cost(problem, best);
  const auto consider = [&](const Choice& choice) {
    const double cost = dag_cost(problem, choice);
    if (cost >= best_cost) return;
    best = choice;
    best_cost = cost;
  };
  if (!hint.empty()) consider(derive(topology, {.costs = costs_favouring(problem, hint)}).choice);
  std::vector<double> shares = hopeful_shares(topology);
  if (topology.has_cycle()) consider(derive(topology, {.shares = shares, .order_by_share = true}).choice);
  Choice previous;
  for (int pass = 0; pass < kFlowPasses && !deadline.reached_after(problem.size()); ++pass) {
    Choice choice = derive(topology, {.shares = shares}).choice;
    if (choice == previous) break;
    consider(choice);
    adopt_shares(problem, choice, shares);
    previous = std::move(choice);
  }
  return best;
}

Choice greedy_choice(const Topology& topology, const Choice& hint, Deadline& deadline) {
  const size_t budget = kBaseDescent + kDescentPerItem * topology.problem.size();
  Descent descent(topology, flow_choice(topology, hint, deadline), /*seed=*/0, budget, deadline);
  descent.descend_everywhere();
  return descent.cover.choice();
}

}  // namespace satura::extraction
