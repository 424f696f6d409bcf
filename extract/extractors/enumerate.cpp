#include "extract/extractors/enumerate.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>

namespace satura::extraction {
namespace {

constexpr uint32_t kMostClasses = 64;
constexpr int64_t kStepsPerNode = 100;

class Enumeration {
 public:
  explicit Enumeration(const Problem& problem)
      : problem_(problem), children_(problem.node_count()), steps_left_(kStepsPerNode * problem.node_count()) {
    std::fill_n(least_.begin(), problem.class_count(), HUGE_VAL);
    for (const NodeIndex node : problem.nodes()) {
      const ClassIndex owner = problem.owner(node);
      for (const ClassIndex child : problem.children(node)) children_[node] |= bit(child);
      if (end_[owner] == 0) first_[owner] = node;
      end_[owner] = node + 1;
      least_[owner] = std::min(least_[owner], problem.cost(node));
    }
    for (const ClassIndex eclass : problem.classes()) negative_ |= least_[eclass] < 0 ? bit(eclass) : 0;
  }

  std::optional<Choice> run() {
    Set roots = 0;
    for (const ClassIndex root : problem_.roots()) roots |= bit(root);
    branch(roots, 0, 0);
    if (steps_left_ < 0 || best_.empty()) return std::nullopt;
    return std::move(best_);
  }

 private:
  using Set = uint64_t;
  static Set bit(ClassIndex eclass) { return Set{1} << eclass; }

  // `open` classes are reached but have no node yet; `cost` is that of the `decided` ones.
  void branch(Set open, Set decided, double cost) {
    if (open == 0) {
      if (cost < best_cost_) record(decided, cost);
      return;
    }
    double bound = cost;
    for (Set rest = open | (negative_ & ~decided); rest != 0; rest &= rest - 1) bound += least_[std::countr_zero(rest)];
    if (bound >= best_cost_) return;
    const ClassIndex eclass = std::countr_zero(open);
    for (NodeIndex node = first_[eclass]; node < end_[eclass] && --steps_left_ >= 0; ++node) {
      if ((reach(children_[node], decided) & bit(eclass)) != 0) continue;
      current_[eclass] = node;
      const Set now_decided = decided | bit(eclass);
      branch((open | children_[node]) & ~now_decided, now_decided, cost + problem_.cost(node));
    }
  }

  Set reach(Set reached, Set decided) const {
    for (Set pending = reached & decided; pending != 0;) {
      const Set found = children_[current_[std::countr_zero(pending)]] & ~reached;
      pending = (pending & (pending - 1)) | (found & decided);
      reached |= found;
    }
    return reached;
  }

  void record(Set decided, double cost) {
    best_cost_ = cost;
    best_.resize(problem_.class_count());
    for (const ClassIndex eclass : problem_.classes()) {
      best_[eclass] = (decided & bit(eclass)) != 0 ? current_[eclass] : kNoNode;
    }
  }

  const Problem& problem_;
  std::vector<Set> children_;  // of each node
  std::array<NodeIndex, kMostClasses> first_{}, end_{}, current_{};
  std::array<double, kMostClasses> least_{};
  Set negative_ = 0;
  int64_t steps_left_;
  Choice best_;
  double best_cost_ = HUGE_VAL;
};

}  // namespace

std::optional<Choice> enumerate_small(const Problem& problem) {
  if (problem.class_count() > kMostClasses) return std::nullopt;
  return Enumeration(problem).run();
}

}  // namespace satura::extraction
