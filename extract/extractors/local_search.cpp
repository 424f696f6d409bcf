#include "extract/extractors/local_search.hpp"

#include <optional>

#include "extract/extractors/descent.hpp"

namespace satura::extraction {
namespace {

// Trials without a gain before the search ends, for each node that the choice could switch to.
constexpr size_t kPatience = 20;
// A trial goes on with a further disturbance, near the last, up to this many times.
constexpr int kLongestTrial = 4;
// Enough to break ties at random; and enough to reorder close rivals.
constexpr double kFaintNoise = 1e-6;
constexpr double kLoudNoise = 1;

class LocalSearch {
 public:
  LocalSearch(const Topology& topology, Descent& descent)
      : topology_(topology), problem_(topology.problem), descent_(descent), cover_(descent.cover) {}

  void run() {
    size_t trials = 0;
    size_t last_gain = 0;
    std::vector<NodeIndex> sites;
    while (!descent_.exhausted()) {
      list_sites(sites);
      if (sites.empty() || trials - last_gain > kPatience * sites.size() + last_gain) break;
      for (const NodeIndex site : sites) {
        if (descent_.exhausted()) break;
        ++trials;
        if (cover_.active(problem_.owner(site)) && trial(site)) last_gain = trials;
      }
    }
  }

 private:
  // The unused nodes of active classes, shuffled.
  void list_sites(std::vector<NodeIndex>& sites) {
    sites.clear();
    for (const ClassIndex eclass : problem_.classes()) {
      if (!cover_.active(eclass)) continue;
      for (const NodeIndex node : topology_.members[eclass]) {
        if (cover_.uses(node)) continue;
        sites.push_back(node);
        std::swap(sites.back(), sites[descent_.random() % sites.size()]);
      }
    }
    descent_.charge(problem_.class_count() / 4);
  }

  // Returns whether the cost fell. An equal cost is kept too, to drift along plateaus.
  bool trial(NodeIndex site) {
    const Cover::Checkpoint start = cover_.checkpoint();
    for (int step = 0; step < kLongestTrial; ++step) {
      disturb(site);
      if (cover_.no_dearer_than(start) || descent_.random() % 2 == 0) break;
      site = site_near(start);
      if (site == kNoNode) break;
    }
    const bool gained = cover_.cheaper_than(start);
    if (!cover_.no_dearer_than(start)) cover_.undo(start);
    cover_.commit();
    return gained;
  }

  // A node of an active class that changed, or that could use one that did.
  NodeIndex site_near(const Cover::Checkpoint& start) {
    constexpr int kAttempts = 16;
    const auto changes = cover_.changes_since(start);
    for (int attempt = 0; attempt < kAttempts; ++attempt) {
      const ClassIndex eclass = changes[descent_.random() % changes.size()].eclass;
      const auto nodes = descent_.random() % 2 == 0 ? topology_.members[eclass] : topology_.users[eclass];
      if (nodes.empty()) continue;
      const NodeIndex node = descent_.random_of(nodes);
      if (cover_.active(problem_.owner(node)) && !cover_.uses(node)) return node;
    }
    return kNoNode;
  }

  void disturb(NodeIndex site) {
    const double noise = descent_.random() % 4 == 0 ? kLoudNoise : kFaintNoise;
    switch (descent_.random() % 4) {
      case 0: return evict_child(problem_.owner(site), noise);
      case 1: return donate_below(site, noise);
      default: return force(site, noise);
    }
  }

  // One class switches, which may make it worthwhile for others to follow.
  void force(NodeIndex node, double noise) {
    const Cover::Checkpoint before = cover_.checkpoint();
    descent_.planner.force(node);
    const bool moved = descent_.replan(problem_.owner(node), HUGE_VAL, noise);
    settle(before, moved);
  }

  // All users of a class leave it, though none would alone.
  void evict_child(ClassIndex eclass, double noise) {
    const auto children = problem_.children(cover_.node(eclass));
    if (!children.empty()) eclass = descent_.random_of(children);
    const Cover::Checkpoint before = cover_.checkpoint();
    settle(before, descent_.evict(eclass, HUGE_VAL, noise));
  }

  // An inactive class is free for a while, so that all who could share it take it up.
  void donate_below(NodeIndex node, double noise) {
    const std::optional<ClassIndex> gift = inactive_below(node);
    if (!gift || !descent_.planner.find(*gift, HUGE_VAL, noise, descent_.random())) return force(node, noise);
    const Cover::Checkpoint before = cover_.checkpoint();
    cover_.hold(*gift, descent_.planner.plan());
    descent_.wake(problem_.owner(node));
    descent_.wake_around_changes(before);
    descent_.descend();
    const Cover::Checkpoint held = cover_.checkpoint();
    cover_.release(*gift);
    descent_.wake(*gift);
    descent_.wake_around_changes(held);
    descent_.descend();
  }

  std::optional<ClassIndex> inactive_below(NodeIndex node) {
    std::optional<ClassIndex> found;
    while (!problem_.children(node).empty()) {
      const ClassIndex child = descent_.random_of(problem_.children(node));
      if (cover_.active(child) || topology_.members[child].empty()) break;
      found = child;
      if (descent_.random() % 3 == 0) break;
      node = descent_.random_of(topology_.members[child]);
    }
    return found;
  }

  // Descends under the planner's restrictions, which keep the disturbance from being undone at once, and lifts them.
  void settle(const Cover::Checkpoint& before, bool moved) {
    if (moved) {
      descent_.wake_around_changes(before);
      descent_.descend();
    }
    descent_.planner.lift_restrictions();
  }

  const Topology& topology_;
  const Problem& problem_;
  Descent& descent_;
  Cover& cover_;
};

}  // namespace

Choice local_search(const Topology& topology, const Choice& start, uint64_t seed, size_t budget, Deadline& deadline) {
  Descent descent(topology, start, seed, budget, deadline);
  descent.descend_everywhere();
  LocalSearch(topology, descent).run();
  return descent.cover.choice();
}

}  // namespace satura::extraction
