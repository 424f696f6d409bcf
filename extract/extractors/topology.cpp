#include "extract/extractors/topology.hpp"

#include <algorithm>
#include <cmath>

namespace satura::extraction {
namespace {

// Tarjan's algorithm, on a stack of its own. Fills `group_of` and returns the number of groups.
uint32_t number_groups(const Rows& successors, std::vector<uint32_t>& group_of) {
  constexpr uint32_t kUnset = UINT32_MAX;
  struct Visit {
    ClassIndex eclass;
    uint32_t position;  // in `open`
    uint32_t next = 0;  // among its successors
  };
  std::vector<Visit> path;
  std::vector<ClassIndex> open;
  std::vector<uint32_t> lowest(successors.size(), kUnset);
  group_of.assign(successors.size(), kUnset);
  uint32_t group_count = 0;
  const auto enter = [&](ClassIndex eclass) {
    lowest[eclass] = static_cast<uint32_t>(open.size());
    path.push_back({eclass, lowest[eclass]});
    open.push_back(eclass);
  };
  for (ClassIndex start = 0; start < successors.size(); ++start) {
    if (lowest[start] == kUnset) enter(start);
    while (!path.empty()) {
      Visit& visit = path.back();
      if (visit.next < successors[visit.eclass].size()) {
        const ClassIndex child = successors[visit.eclass][visit.next];
        if (lowest[child] == kUnset) {
          enter(child);
          continue;
        }
        if (group_of[child] == kUnset) lowest[visit.eclass] = std::min(lowest[visit.eclass], lowest[child]);
        ++visit.next;
        continue;
      }
      if (lowest[visit.eclass] == visit.position) {
        for (; open.size() > visit.position; open.pop_back()) group_of[open.back()] = group_count;
        ++group_count;
      }
      path.pop_back();
    }
  }
  return group_count;
}

template <class Visitor>
void for_each_edge(const Problem& problem, const Visitor& visitor) {
  for (const NodeIndex node : problem.nodes()) {
    if (std::isinf(problem.cost(node))) continue;
    for (const ClassIndex child : problem.children(node)) visitor(node, child);
  }
}

}  // namespace

Topology::Topology(const Problem& problem) : problem(problem) {
  members = Rows(problem.class_count(), [&](const auto& add) {
    for (const NodeIndex node : problem.nodes()) {
      if (!std::isinf(problem.cost(node))) add(problem.owner(node), node);
    }
  });
  users = Rows(problem.class_count(), [&](const auto& add) {
    for_each_edge(problem, [&](NodeIndex node, ClassIndex child) { add(child, node); });
  });
  const Rows successors(problem.class_count(), [&](const auto& add) {
    for_each_edge(problem, [&](NodeIndex node, ClassIndex child) { add(problem.owner(node), child); });
  });
  groups = Rows(number_groups(successors, group_of), [&](const auto& add) {
    for (const ClassIndex eclass : problem.classes()) add(group_of[eclass], eclass);
  });
}

}  // namespace satura::extraction
