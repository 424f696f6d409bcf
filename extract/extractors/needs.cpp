#include "extract/extractors/needs.hpp"

#include <algorithm>
#include <array>
#include <deque>

#include "extract/extractors/marks.hpp"

namespace satura::extraction {
namespace {

// For each class, a few of the classes that lie below it in every one of its terms. They start as the nearest ones in
// one term, and shrink until every node agrees. Whole sets would take quadratic memory.
class Dominators {
 public:
  Dominators(const Topology& topology, const Derivation& derivation, const std::vector<bool>& useless)
      : topology_(topology),
        problem_(topology.problem),
        useless_(useless),
        sets_(problem_.class_count()),
        below_(problem_.class_count()),
        queued_(problem_.class_count()) {
    std::vector<uint32_t> ranks(problem_.class_count());
    for (uint32_t rank = 0; rank < derivation.order.size(); ++rank) ranks[derivation.order[rank]] = rank;
    // The order lists one group after another, and each is finished before the next takes from its sets.
    for (size_t next = 0; next < derivation.order.size();) {
      const ClassIndex first = derivation.order[next];
      for (; next < derivation.order.size() && topology.same_group(first, derivation.order[next]); ++next) {
        const ClassIndex eclass = derivation.order[next];
        seed(eclass, derivation.choice[eclass], ranks);
        if (topology.members[eclass].size() > 1 || eclass != first) enqueue(eclass);
      }
      shrink_pending();
    }
  }

  std::span<const ClassIndex> of(ClassIndex eclass) const { return {sets_[eclass].classes.data(), sets_[eclass].size}; }

  // Calls `visit` once for each class known to lie below `node`, and leaves them in `below`.
  template <class Visit>
  void mark_below(NodeIndex node, Marks& below, const Visit& visit) const {
    below.clear();
    for (const ClassIndex child : problem_.children(node)) {
      if (below.insert(child)) visit(child);
      for (const ClassIndex deeper : of(child)) {
        if (below.insert(deeper)) visit(deeper);
      }
    }
  }

 private:
  static constexpr uint32_t kCapacity = 11;
  struct Set {
    std::array<ClassIndex, kCapacity> classes;
    uint32_t size = 0;
  };

  void seed(ClassIndex eclass, NodeIndex node, const std::vector<uint32_t>& ranks) {
    candidates_.clear();
    mark_below(node, below_, [&](ClassIndex found) { candidates_.push_back(found); });
    Set& set = sets_[eclass];
    set.size = std::min<size_t>(candidates_.size(), kCapacity);
    std::nth_element(candidates_.begin(), candidates_.begin() + set.size, candidates_.end(),
                     [&](ClassIndex a, ClassIndex b) { return ranks[a] > ranks[b]; });
    std::copy_n(candidates_.begin(), set.size, set.classes.begin());
  }

  bool shrink(ClassIndex eclass) {
    Set& set = sets_[eclass];
    const uint32_t before = set.size;
    for (const NodeIndex node : topology_.members[eclass]) {
      if (set.size == 0) break;
      if (useless_[node]) continue;
      mark_below(node, below_, [](ClassIndex) {});
      // The smallest term of a class does not hold that class again.
      if (below_.contains(eclass)) continue;
      const auto end = std::remove_if(set.classes.begin(), set.classes.begin() + set.size,
                                      [&](ClassIndex other) { return !below_.contains(other); });
      set.size = end - set.classes.begin();
    }
    return set.size != before;
  }

  void enqueue(ClassIndex eclass) {
    if (queued_.insert(eclass)) pending_.push_back(eclass);
  }

  void shrink_pending() {
    while (!pending_.empty()) {
      const ClassIndex eclass = pending_.front();
      pending_.pop_front();
      queued_.erase(eclass);
      if (!shrink(eclass)) continue;
      for (const NodeIndex user : topology_.users[eclass]) {
        if (topology_.same_group(problem_.owner(user), eclass)) enqueue(problem_.owner(user));
      }
    }
  }

  const Topology& topology_;
  const Problem& problem_;
  const std::vector<bool>& useless_;
  std::vector<Set> sets_;
  Marks below_;
  Marks queued_;
  std::deque<ClassIndex> pending_;
  std::vector<ClassIndex> candidates_;
};

// The roots, the dominators of a required class, and whatever lies below each of its useful nodes.
std::vector<bool> required_classes(const Topology& topology, const Dominators& dominators,
                                   const std::vector<bool>& useless) {
  const Problem& problem = topology.problem;
  std::vector<bool> required(problem.class_count());
  std::vector<ClassIndex> pending(problem.roots().begin(), problem.roots().end());
  std::vector<ClassIndex> common;
  Marks below(problem.class_count());
  while (!pending.empty()) {
    const ClassIndex eclass = pending.back();
    pending.pop_back();
    if (required[eclass]) continue;
    required[eclass] = true;
    common.clear();
    bool first = true;
    for (const NodeIndex node : topology.members[eclass]) {
      if (useless[node]) continue;
      dominators.mark_below(node, below, [&](ClassIndex found) {
        if (first) common.push_back(found);
      });
      std::erase_if(common, [&](ClassIndex other) { return !below.contains(other); });
      first = false;
    }
    pending.insert(pending.end(), common.begin(), common.end());
  }
  return required;
}

}  // namespace

Needs find_needs(const Topology& topology, const Derivation& derivation) {
  const Problem& problem = topology.problem;
  std::vector<bool> useless(problem.node_count());
  for (const NodeIndex node : problem.nodes()) {
    useless[node] = std::ranges::any_of(problem.children(node), [&](ClassIndex child) {
      return child == problem.owner(node) || derivation.choice[child] == kNoNode;
    });
  }
  const Dominators dominators(topology, derivation, useless);
  for (const NodeIndex node : problem.nodes()) {
    for (const ClassIndex child : problem.children(node)) {
      if (std::ranges::count(dominators.of(child), problem.owner(node)) != 0) useless[node] = true;
    }
  }
  std::vector<bool> required = required_classes(topology, dominators, useless);
  return {std::move(required), std::move(useless)};
}

}  // namespace satura::extraction
