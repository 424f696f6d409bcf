#pragma once

#include <atomic>
#include <condition_variable>
#include <mutex>
#include <thread>

#include "rules/rewriting/search.hpp"

namespace satura::matching {

// Searches an iteration's plans ahead of the one thread that applies their matches. That thread receives exactly the
// matches, in exactly the order, that it would have found alone.
class SearchPool {
 public:
  // `threads` counts the caller. The plans must outlive the pool.
  SearchPool(std::span<const Plan> plans, unsigned threads);
  ~SearchPool();

  // Hands a plan's matches to `sink`; false if that stopped it. Ask for the plans in order; any may be left out.
  bool deliver(size_t plan, const MatchSink& sink);

 private:
  // A slice of a plan's first loop.
  struct Task {
    size_t plan;
    uint32_t first;
    uint32_t end;
    std::vector<uint32_t> matches;
    bool finished = false;
    bool complete = false;  // if not, it had too many matches to store, and the caller searches it again
  };

  void split(size_t plan, unsigned threads);
  bool can_claim() const { return next_ < std::min(tasks_.size(), current_ + window_); }
  void search_next(std::unique_lock<std::mutex>& lock, const std::function<bool()>& go_on);
  void work();
  void advance_to(size_t task);
  bool deliver_task(size_t number, const MatchSink& sink);

  std::span<const Plan> plans_;
  std::vector<Task> tasks_;
  std::vector<size_t> first_task_;  // by plan, and one past the last
  size_t window_;                   // how many tasks' matches may be stored at once

  std::mutex mutex_;
  std::condition_variable changed_;
  size_t next_ = 0;                 // the first task that nobody has claimed
  std::atomic<size_t> current_{0};  // the tasks before this one are no longer wanted
  std::vector<std::jthread> workers_;
};

}  // namespace satura::matching
