#include "extract/extractors/exact/formulation.hpp"

#include <algorithm>
#include <cmath>
#include <optional>
#include <set>
#include <utility>

#include "extract/extractors/bottom_up.hpp"
#include "extract/extractors/marks.hpp"

namespace satura::extraction {
namespace {

constexpr double kPresent = 1e-6;
constexpr double kWorthARow = 0.02;
constexpr size_t kLargestZone = 100;

int class_variable(const Problem& problem, ClassIndex eclass) { return problem.node_count() + eclass; }

// The class is used if any node of `owner` that has it as a child is. One row for them all is tighter than one each.
void add_user_rows(const Topology& topology, ClassIndex eclass, Program& program) {
  const Problem& problem = topology.problem;
  const auto users = topology.users[eclass];
  for (size_t next = 0; next < users.size();) {
    const ClassIndex owner = problem.owner(users[next]);
    for (; next < users.size() && problem.owner(users[next]) == owner; ++next) program.add_term(users[next], -1);
    program.add_term(class_variable(problem, eclass), 1);
    program.end_row(Program::Relation::AtLeastZero);
  }
  if (!problem.has_negative_cost()) return;
  // Otherwise a class would be taken for its negative cost alone.
  for (const NodeIndex user : users) program.add_term(user, 1);
  program.add_term(class_variable(problem, eclass), -1);
  program.end_row(Program::Relation::AtLeastZero);
}

bool leaves_zone(const Problem& problem, NodeIndex node, const Marks& zone) {
  return std::ranges::none_of(problem.children(node), [&](ClassIndex child) { return zone.contains(child); });
}

// The row for the zone's first class. `zone` is scratch.
void add_zone_row(const Topology& topology, std::span<const ClassIndex> classes, Marks& zone, Program& program) {
  zone.clear();
  for (const ClassIndex eclass : classes) zone.insert(eclass);
  for (const ClassIndex eclass : classes) {
    for (const NodeIndex node : topology.members[eclass]) {
      if (leaves_zone(topology.problem, node, zone)) program.add_term(node, 1);
    }
  }
  program.add_term(class_variable(topology.problem, classes[0]), -1);
  program.end_row(Program::Relation::AtLeastZero);
}

// The dearest root, and all that it reaches through the dearest child of each node that is paid off. Every node that
// leaves this zone has some cost left. Empty once every root is free.
std::vector<ClassIndex> landmark_zone(const Topology& topology, std::span<const double> unpaid, Marks& zone) {
  const Problem& problem = topology.problem;
  const std::vector<double> values = derive(topology, {.costs = unpaid, .dearest_child_only = true}).values;
  const auto dearest = [&](std::span<const ClassIndex> list) {
    return *std::ranges::max_element(list, {}, [&](ClassIndex eclass) { return values[eclass]; });
  };
  std::vector<ClassIndex> classes{dearest(problem.roots())};
  if (values[classes[0]] == 0) return {};
  zone.clear();
  zone.insert(classes[0]);
  for (size_t next = 0; next < classes.size(); ++next) {  // NOLINT(modernize-loop-convert): the list grows
    for (const NodeIndex node : topology.members[classes[next]]) {
      if (unpaid[node] > 0 || !leaves_zone(problem, node, zone)) continue;
      classes.push_back(dearest(problem.children(node)));
      zone.insert(classes.back());
    }
  }
  return classes;
}

// Grows zones class by class, so that the nodes that leave them weigh as little as possible.
class ZoneGrower {
 public:
  ZoneGrower(const Problem& problem, std::span<const double> values)
      : problem_(problem),
        values_(values),
        present_(problem.class_count(),
                 [&](const auto& add) {
                   for (const NodeIndex node : problem.nodes()) {
                     if (values[node] > kPresent) add(problem.owner(node), node);
                   }
                 }),
        zone_(problem.class_count()),
        closed_(problem.class_count()) {}

  // The most violated zone met on the way from `top`; or nothing.
  std::vector<ClassIndex> grow(ClassIndex top) {
    std::vector<ClassIndex> classes;
    size_t best_size = 0;
    double best_weight = values_[class_variable(problem_, top)] - kWorthARow;
    if (best_weight <= 0) return {};
    zone_.clear();
    exits_.clear();
    for (std::optional<ClassIndex> next = top; next && classes.size() < kLargestZone; next = best_addition()) {
      classes.push_back(*next);
      const double weight = enclose(*next);
      if (weight > best_weight) continue;
      best_weight = weight - kWorthARow;
      best_size = classes.size();
    }
    classes.resize(best_size);
    return classes;
  }

 private:
  // Returns the weight of the nodes that leave the zone now.
  double enclose(ClassIndex eclass) {
    zone_.insert(eclass);
    exits_.insert(exits_.end(), present_[eclass].begin(), present_[eclass].end());
    std::erase_if(exits_, [&](NodeIndex node) { return !leaves_zone(problem_, node, zone_); });
    double weight = 0;
    for (const NodeIndex node : exits_) weight += values_[node];
    return weight;
  }

  std::optional<ClassIndex> best_addition() {
    candidates_.clear();
    for (const NodeIndex node : exits_) {
      for (const ClassIndex child : problem_.children(node)) {
        if (closed_[child] == 0) candidates_.push_back(child);
        closed_[child] += values_[node];
      }
    }
    std::optional<ClassIndex> best;
    double best_gain = -HUGE_VAL;
    for (const ClassIndex candidate : candidates_) {
      double gain = std::exchange(closed_[candidate], 0);
      for (const NodeIndex node : present_[candidate]) gain -= leaves_zone(problem_, node, zone_) ? values_[node] : 0;
      if (gain <= best_gain) continue;
      best_gain = gain;
      best = candidate;
    }
    return best;
  }

  const Problem& problem_;
  std::span<const double> values_;
  Rows present_;  // of each class, its nodes of positive value
  Marks zone_;
  std::vector<NodeIndex> exits_;
  std::vector<double> closed_;  // of each candidate, the weight of the exits that lead to it
  std::vector<ClassIndex> candidates_;
};

}  // namespace

Program formulate(const Topology& topology, std::vector<double> costs) {
  const Problem& problem = topology.problem;
  Program program;
  program.costs = std::move(costs);
  program.costs.resize(problem.node_count() + problem.class_count());
  program.lowest.resize(program.costs.size());
  for (const ClassIndex root : problem.roots()) program.lowest[class_variable(problem, root)] = 1;
  for (const ClassIndex eclass : problem.classes()) {
    for (const NodeIndex node : topology.members[eclass]) program.add_term(node, 1);
    program.add_term(class_variable(problem, eclass), -1);
    program.end_row(Program::Relation::Zero);
    if (program.lowest[class_variable(problem, eclass)] == 0) add_user_rows(topology, eclass, program);
  }
  return program;
}

double add_landmark_rows(const Topology& topology, Program& program, Deadline deadline) {
  std::vector<double> unpaid = program.costs;
  Marks scratch(topology.problem.class_count());
  double bound = 0;
  while (!deadline.reached()) {
    const std::vector<ClassIndex> zone = landmark_zone(topology, unpaid, scratch);
    if (zone.empty()) break;
    const size_t first_term = program.variables.size();
    add_zone_row(topology, zone, scratch, program);
    // The last term is the root's. Every choice has one of the other nodes, and so pays the least of their costs.
    const auto exits = std::span(program.variables).subspan(first_term, program.variables.size() - first_term - 1);
    const double least = unpaid[*std::ranges::min_element(exits, {}, [&](int node) { return unpaid[node]; })];
    for (const int node : exits) unpaid[node] -= least;
    bound += least;
  }
  return bound;
}

int add_zone_rows(const Topology& topology, std::span<const double> values, Program& program) {
  ZoneGrower grower(topology.problem, values);
  Marks scratch(topology.problem.class_count());
  std::set<std::vector<ClassIndex>> zones;
  for (const ClassIndex top : topology.problem.classes()) {
    const std::vector<ClassIndex> zone = grower.grow(top);
    std::vector<ClassIndex> sorted = zone;
    std::sort(sorted.begin(), sorted.end());
    if (!zone.empty() && zones.insert(std::move(sorted)).second) add_zone_row(topology, zone, scratch, program);
  }
  return static_cast<int>(zones.size());
}

int add_cycle_rows(const Topology& topology, const Choice& choice, Program& program) {
  const Problem& problem = topology.problem;
  Problem chosen;
  chosen.add_classes(problem.class_count());
  for (const NodeIndex node : choice) {
    if (node != kNoNode) chosen.add_node(problem.owner(node), 0, problem.children(node));
  }
  const Rows cycles = Topology(chosen).groups;
  Marks scratch(problem.class_count());
  const int rows_before = program.row_count();
  for (uint32_t group = 0; group < cycles.size(); ++group) {
    if (cycles[group].size() > 1) add_zone_row(topology, cycles[group], scratch, program);
  }
  return program.row_count() - rows_before;
}

}  // namespace satura::extraction
