#include "extract/extractors/descent.hpp"

#include <algorithm>
#include <utility>

namespace satura::extraction {
namespace {

// How many classes under a class are planned anew with it.
constexpr size_t kReplanned = 32;
// How many users are looked at around a change, and how far up a chain of only users.
constexpr size_t kUsersWoken = 32;
constexpr int kLastUsersWoken = 3;
// A class with a node this wide is too slow to plan at each change near it.
constexpr size_t kWide = 1000;
// How many classes without another way may go along with an evicted one.
constexpr size_t kMostEvicted = 16;

}  // namespace

Descent::Descent(const Topology& topology, const Choice& start, uint64_t seed, size_t budget, Deadline& deadline)
    : cover(topology, start),
      planner(topology, cover, start),
      topology_(topology),
      problem_(topology.problem),
      deadline_(deadline),
      random_state_(seed),
      budget_(budget),
      is_root_(problem_.class_count()),
      is_wide_(problem_.class_count()),
      queued_(problem_.class_count()),
      changed_(problem_.class_count()) {
  for (const ClassIndex root : problem_.roots()) is_root_[root] = true;
  for (const NodeIndex node : problem_.nodes()) {
    if (problem_.children(node).size() > kWide) is_wide_[problem_.owner(node)] = true;
  }
}

bool Descent::exhausted() {
  const size_t done = work();
  return deadline_.reached_after(done - std::exchange(reported_work_, done)) || done > budget_;
}

void Descent::descend() {
  while (!queue_.empty()) {
    const ClassIndex eclass = queue_.front();
    queue_.pop_front();
    queued_.erase(eclass);
    if (!exhausted()) improve(eclass);
  }
}

void Descent::descend_everywhere() {
  for (const ClassIndex eclass : topological_order(problem_, cover.choice())) {
    if (exhausted()) break;
    improve(eclass);
    descend();
    cover.commit();
  }
}

void Descent::improve(ClassIndex eclass) {
  if (!cover.active(eclass)) return;
  const Cover::Checkpoint before = cover.checkpoint();
  const auto keep_if_cheaper = [&](bool moved) {
    if (moved && cover.cheaper_than(before)) {
      wake_around_changes(before);
      return true;
    }
    cover.undo(before);
    return false;
  };
  if (topology_.members[eclass].size() > 1 && keep_if_cheaper(replan(eclass, 0, 0))) return;
  if (cover.references(eclass) < 2 || is_root_[eclass] || planner.is_banned(eclass)) return;
  const double allowance = exclusive_cost(eclass);
  if (allowance <= 0) return;
  keep_if_cheaper(evict(eclass, allowance, 0));
  for (const ClassIndex banned : evicted_) planner.allow(banned);
}

double Descent::exclusive_cost(ClassIndex eclass) {
  const Cover::Checkpoint before = cover.checkpoint();
  cover.detach(eclass, kReplanned);
  const double cost = -cover.cost_since(before);
  cover.undo(before);
  return cost;
}

bool Descent::replan(ClassIndex eclass, double allowance, double noise) {
  const Cover::Checkpoint before = cover.checkpoint();
  cover.detach(eclass, kReplanned);
  if (!planner.find(eclass, allowance - cover.cost_since(before), noise, random())) {
    cover.undo(before);
    return false;
  }
  cover.attach(eclass, planner.plan());
  return true;
}

bool Descent::evict(ClassIndex eclass, double allowance, double noise) {
  const Cover::Checkpoint before = cover.checkpoint();
  evicted_.assign(1, eclass);
  planner.ban(eclass);
  for (size_t next = 0; next < evicted_.size(); ++next) {  // NOLINT(modernize-loop-convert): the list grows
    const ClassIndex leaving = evicted_[next];
    const auto users = topology_.users[leaving];
    const size_t offset = random();
    for (size_t step = 0; step < users.size() && cover.active(leaving); ++step) {
      ++work_;
      const NodeIndex user = users[(offset % users.size() + step) % users.size()];
      const ClassIndex owner = problem_.owner(user);
      if (!cover.uses(user) || planner.is_banned(owner)) continue;
      if (replan(owner, allowance - cover.cost_since(before), noise)) continue;
      if (is_root_[owner] || evicted_.size() == kMostEvicted || exhausted()) {
        cover.undo(before);
        return false;
      }
      allowance += std::max(problem_.cost(user), 0.0);
      evicted_.push_back(owner);
      planner.ban(owner);
    }
  }
  return true;
}

void Descent::wake(ClassIndex eclass) {
  if (!is_wide_[eclass] && queued_.insert(eclass)) queue_.push_back(eclass);
}

void Descent::wake_around_changes(const Cover::Checkpoint& past) {
  changed_.clear();
  for (const auto& [eclass, before] : cover.changes_since(past)) {
    if (!changed_.insert(eclass)) continue;
    const uint32_t references = cover.references(eclass);
    if (references == 0) {
      // Whoever takes up a class of negative cost gains by it.
      if (before.references != 0 && problem_.has_negative_cost()) wake_possible_users(eclass);
    } else if (before.references == 0) {
      wake(eclass);
      wake_possible_users(eclass);
    } else {
      // With a user gone, the class may be worth evicting, or free to use what would have closed a cycle.
      if (references < before.references) wake(eclass);
      if (references < before.references && references == 1) wake_last_user(eclass);
      const bool may_unblock = cover.node(eclass) != before.node && topology_.on_cycle(eclass);
      const bool gain_is_secured = before.references == 1 && references > 1 && problem_.has_negative_cost();
      if (may_unblock || gain_is_secured) wake_possible_users(eclass);
    }
  }
}

// Climbs through inactive classes to the active ones that could come to use `eclass`. What these use now may go then.
void Descent::wake_possible_users(ClassIndex eclass) {
  size_t looks = 0;
  climb_.assign(1, eclass);
  for (size_t next = 0; next < climb_.size(); ++next) {  // NOLINT(modernize-loop-convert): the list grows
    const auto users = topology_.users[climb_[next]];
    const size_t offset = users.size() > kUsersWoken - looks ? random() % users.size() : 0;
    for (size_t step = 0; step < users.size() && looks < kUsersWoken; ++step, ++looks, ++work_) {
      const NodeIndex user = users[(offset + step) % users.size()];
      const ClassIndex owner = problem_.owner(user);
      if (!cover.active(owner)) {
        if (climb_.back() != owner) climb_.push_back(owner);
      } else if (!cover.uses(user) && !is_wide_[owner]) {
        wake(owner);
        if (problem_.has_negative_cost()) continue;
        for (const ClassIndex child : problem_.children(cover.node(owner))) {
          if (cover.references(child) > 1) wake(child);
        }
      }
    }
  }
}

// A class with one user left goes as soon as that user, or its only user in turn, does without it.
void Descent::wake_last_user(ClassIndex eclass) {
  for (int height = 0; height < kLastUsersWoken && cover.references(eclass) == 1; ++height) {
    const auto users = topology_.users[eclass];
    const auto user = std::ranges::find_if(users, [&](NodeIndex node) { return cover.uses(node); });
    work_ += user - users.begin();
    if (user == users.end()) return;
    eclass = problem_.owner(*user);
    wake(eclass);
  }
}

}  // namespace satura::extraction
