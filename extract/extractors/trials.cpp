#include "extract/extractors/trials.hpp"

namespace satura::extraction {
namespace {

// A trial that has not paid may go on with a further disturbance near the last, up to this many in all.
constexpr int kLongestTrial = 4;
constexpr size_t kAffordable = 64;
// Enough to break ties at random; and enough to reorder close rivals.
constexpr double kFaintNoise = 1e-6;
constexpr double kLoudNoise = 1;

}  // namespace

Trials::Trials(const Topology& topology, Descent& descent)
    : topology_(topology),
      problem_(topology.problem),
      descent_(descent),
      cover_(descent.cover),
      losses_(problem_.node_count()) {}

void Trials::run(NodeIndex site, double tolerance) {
  const Cover::Checkpoint start = cover_.checkpoint();
  for (int step = 0; step < kLongestTrial && site != kNoNode; ++step) {
    disturb(site);
    if (cover_.no_dearer_than(start) || cover_.cost_since(start) < tolerance) return;
    if (descent_.random() % 2 == 0 || cover_.changes_since(start).empty()) break;
    site = site_near(start);
  }
  cover_.undo(start);
}

// True less often the more `steps` there are, so that a wide node or a popular class does not slow each trial near it.
bool Trials::can_afford(size_t steps) { return steps <= kAffordable || descent_.random() % steps < kAffordable; }

// A node of an active class that changed, or that could use one that did.
NodeIndex Trials::site_near(const Cover::Checkpoint& start) {
  constexpr int kAttempts = 16;
  const auto changes = cover_.changes_since(start);
  for (int attempt = 0; attempt < kAttempts; ++attempt) {
    const ClassIndex eclass = changes[descent_.random() % changes.size()].eclass;
    const auto nodes = descent_.random() % 2 == 0 ? topology_.members[eclass] : topology_.users[eclass];
    if (nodes.empty()) continue;
    const NodeIndex node = descent_.random_of(nodes);
    if (!cover_.active(problem_.owner(node)) || cover_.uses(node)) continue;
    return can_afford(problem_.children(node).size()) ? node : kNoNode;
  }
  return kNoNode;
}

void Trials::disturb(NodeIndex site) {
  const double noise = descent_.random() % 4 == 0 ? kLoudNoise : kFaintNoise;
  if (!losses_[site]) return force(site, noise);
  switch (descent_.random() % 4) {
    case 0: return evict_child(problem_.owner(site), noise);
    case 1: return donate_below(site, noise);
    default: return force(site, noise);
  }
}

// One class switches, which may make it worthwhile for others to follow.
void Trials::force(NodeIndex node, double noise) {
  const Cover::Checkpoint before = cover_.checkpoint();
  descent_.planner.force(node);
  const bool moved = descent_.replan(problem_.owner(node), HUGE_VAL, noise);
  settle(before, moved);
  losses_[node] = moved && std::isfinite(cover_.cost_since(before)) ? cover_.cost_since(before) : HUGE_VAL;
}

// All users of a class leave it, though none would alone.
void Trials::evict_child(ClassIndex eclass, double noise) {
  const auto children = problem_.children(cover_.node(eclass));
  if (!children.empty()) eclass = descent_.random_of(children);
  if (!can_afford(cover_.references(eclass))) return;
  const Cover::Checkpoint before = cover_.checkpoint();
  settle(before, descent_.evict(eclass, HUGE_VAL, noise));
}

// An inactive class is free for a while, so that all who could share it take it up.
void Trials::donate_below(NodeIndex node, double noise) {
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

std::optional<ClassIndex> Trials::inactive_below(NodeIndex node) {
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
void Trials::settle(const Cover::Checkpoint& before, bool moved) {
  if (moved) {
    descent_.wake_around_changes(before);
    descent_.descend();
  }
  descent_.planner.lift_restrictions();
}

}  // namespace satura::extraction
