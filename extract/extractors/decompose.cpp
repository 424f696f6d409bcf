#include "extract/extractors/decompose.hpp"

#include <boost/pending/disjoint_sets.hpp>

namespace satura::extraction {
namespace {

// A round of pruning is repeated while it leaves less than this share, so all rounds together take linear time.
constexpr double kWorthAnotherRound = 0.95;

}  // namespace

Decomposition::Decomposition(const Problem& whole, Deadline& deadline)
    : whole_(whole), choice_(whole.class_count(), kNoNode) {
  rest_.origins.resize(whole.node_count());
  std::iota(rest_.origins.begin(), rest_.origins.end(), 0);
  size_t before = whole.size();
  prune_rest(whole);
  while (size() != 0 && size() < kWorthAnotherRound * before && !deadline.reached_after(before)) {
    before = size();
    prune_rest(rest_.problem);
  }
  split();
}

// `rest_.origins` must be those of `problem`.
void Decomposition::prune_rest(const Problem& problem) {
  Choice settled(problem.class_count(), kNoNode);
  Part smaller = prune(problem, settled);
  adopt(rest_, settled);
  for (NodeIndex& origin : smaller.origins) origin = rest_.origins[origin];
  rest_ = std::move(smaller);
}

void Decomposition::split() {
  const Problem& rest = rest_.problem;
  boost::disjoint_sets_with_storage<> connected(rest.class_count());
  for (const NodeIndex node : rest.nodes()) {
    for (const ClassIndex child : rest.children(node)) connected.union_set(rest.owner(node), child);
  }
  std::vector<uint32_t> part_of(rest.class_count());
  for (const ClassIndex eclass : rest.classes()) {
    if (connected.find_set(eclass) != eclass) continue;
    part_of[eclass] = class_counts_.size();
    class_counts_.push_back(0);
  }
  for (const ClassIndex eclass : rest.classes()) {
    part_of[eclass] = part_of[connected.find_set(eclass)];
    part_classes_.push_back(class_counts_[part_of[eclass]]++);
  }
  nodes_of_part_ = Rows(class_counts_.size(), [&](const auto& add) {
    for (const NodeIndex node : rest.nodes()) add(part_of[rest.owner(node)], node);
  });
  is_root_.resize(rest.class_count());
  for (const ClassIndex root : rest.roots()) is_root_[root] = true;
}

Part Decomposition::part(uint32_t index) const {
  const Problem& rest = rest_.problem;
  Part part;
  part.problem.add_classes(class_counts_[index]);
  part.origins.reserve(nodes_of_part_[index].size());
  std::vector<ClassIndex> children;
  for (const NodeIndex node : nodes_of_part_[index]) {
    const ClassIndex owner = rest.owner(node);
    const bool first_of_class = node == 0 || rest.owner(node - 1) != owner;
    if (first_of_class && is_root_[owner]) part.problem.add_root(part_classes_[owner]);
    children.clear();
    for (const ClassIndex child : rest.children(node)) children.push_back(part_classes_[child]);
    part.problem.add_node(part_classes_[owner], rest.cost(node), children);
    part.origins.push_back(rest_.origins[node]);
  }
  return part;
}

Choice Decomposition::project(const Part& part, const Choice& choice) const {
  if (choice.empty()) return {};
  Choice projected(part.problem.class_count(), kNoNode);
  for (const NodeIndex node : part.problem.nodes()) {
    const NodeIndex origin = part.origins[node];
    if (choice[whole_.owner(origin)] == origin) projected[part.problem.owner(node)] = node;
  }
  return projected;
}

void Decomposition::adopt(const Part& part, const Choice& choice) {
  for (const NodeIndex node : choice) {
    if (node != kNoNode) choice_[whole_.owner(part.origins[node])] = part.origins[node];
  }
}

}  // namespace satura::extraction
