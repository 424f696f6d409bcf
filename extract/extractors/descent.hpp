#pragma once

#include <deque>

#include "extract/extractors/deadline.hpp"
#include "extract/extractors/planner.hpp"

namespace satura::extraction {

// The moves of the local search, and a queue of the classes at which one may pay since their surroundings changed.
class Descent {
 public:
  // `start` is valid, and has a node for every class that has a finite term.
  Descent(const Topology& topology, const Choice& start, uint64_t seed, size_t budget, Deadline& deadline);

  // Makes the moves that lower the cost at the classes woken, which wake others, until none is left.
  void descend();
  // The same from every class, committing as it goes.
  void descend_everywhere();
  void wake(ClassIndex eclass);
  void wake_around_changes(const Cover::Checkpoint& past);

  // These two may raise the cost, by less than `allowance`. If they cannot, they return false and change nothing.
  // Gives an active class a new term.
  bool replan(ClassIndex eclass, double allowance, double noise);
  // Makes all users of an active class do without it. It stays banned in the planner.
  bool evict(ClassIndex eclass, double allowance, double noise);

  // Whether the budget or the time is used up.
  bool exhausted();
  uint64_t random() { return scrambled(random_state_ += 0x9e3779b97f4a7c15); }
  uint32_t random_of(std::span<const uint32_t> list) { return list[random() % list.size()]; }
  size_t work() const { return cover.work() + planner.work() + work_; }
  void charge(size_t work) { work_ += work; }

  Cover cover;
  Planner planner;

 private:
  void improve(ClassIndex eclass);
  void wake_possible_users(ClassIndex eclass);
  void wake_last_user(ClassIndex eclass);
  double exclusive_cost(ClassIndex eclass);

  const Topology& topology_;
  const Problem& problem_;
  Deadline& deadline_;
  uint64_t random_state_;
  size_t budget_;
  size_t work_ = 0;
  size_t reported_work_ = 0;
  std::vector<bool> is_root_;
  std::vector<bool> is_wide_;
  std::deque<ClassIndex> queue_;
  Marks queued_;
  Marks changed_;
  std::vector<ClassIndex> climb_;
  std::vector<ClassIndex> evicted_;
};

}  // namespace satura::extraction
