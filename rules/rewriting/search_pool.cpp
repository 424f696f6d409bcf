#include "rules/rewriting/search_pool.hpp"

#include <algorithm>
#include <chrono>
#include <system_error>

namespace satura::matching {
namespace {

// Below this, an iteration is over before a thread has started.
constexpr size_t kRowsWorthThreads = 2048;
constexpr size_t kStoredWordsPerTask = size_t{1} << 18;
constexpr unsigned kMaxThreads = 64;

size_t scanned_rows(const Plan& plan) { return plan.loops.front().end - plan.loops.front().first; }

}  // namespace

SearchPool::SearchPool(std::span<const Plan> plans, unsigned threads) : plans_(plans) {
  size_t rows = 0;
  for (const Plan& plan : plans) rows += scanned_rows(plan);
  threads = rows < kRowsWorthThreads ? 1 : std::clamp(threads, 1U, kMaxThreads);
  window_ = 8 * size_t{threads};
  for (size_t plan = 0; plan < plans.size(); ++plan) {
    first_task_.push_back(tasks_.size());
    split(plan, threads);
  }
  first_task_.push_back(tasks_.size());
  workers_.reserve(threads - 1);
  try {
    while (workers_.size() + 1 < threads) workers_.emplace_back([this] { work(); });
  } catch (const std::system_error&) {
    // The result does not depend on the number of threads, so make do with those that started.
  }
}

SearchPool::~SearchPool() { advance_to(tasks_.size()); }

void SearchPool::split(size_t plan, unsigned threads) {
  const Loop& scan = plans_[plan].loops.front();
  const size_t rows = scanned_rows(plans_[plan]);
  const auto slice = static_cast<uint32_t>(threads == 1 ? rows : std::clamp<size_t>(rows / 64 / threads, 128, 4096));
  for (uint32_t first = scan.first; first < scan.end; first += slice) {
    tasks_.push_back({plan, first, std::min(scan.end, first + slice)});
  }
}

// Claims a task and stores its matches.
void SearchPool::search_next(std::unique_lock<std::mutex>& lock, const std::function<bool()>& go_on) {
  const size_t number = next_++;
  Task& task = tasks_[number];
  lock.unlock();
  std::vector<uint32_t> stored;
  bool complete = false;
  try {
    complete = search(plans_[task.plan], task.first, task.end, [&](std::span<const uint32_t> matches) {
      stored.insert(stored.end(), matches.begin(), matches.end());
      return stored.size() <= kStoredWordsPerTask && number >= current_ && go_on();
    });
  } catch (const std::bad_alloc&) {
    // Searching it again needs no storage.
  }
  lock.lock();
  if (complete && number >= current_) task.matches = std::move(stored);
  task.complete = complete;
  task.finished = true;
  changed_.notify_all();
}

void SearchPool::work() {
  std::unique_lock lock(mutex_);
  while (true) {
    changed_.wait(lock, [this] { return can_claim() || next_ == tasks_.size(); });
    if (!can_claim()) return;
    search_next(lock, [] { return true; });
  }
}

void SearchPool::advance_to(size_t task) {
  const std::lock_guard lock(mutex_);
  for (size_t passed = current_; passed < task; ++passed) std::vector<uint32_t>().swap(tasks_[passed].matches);
  current_ = task;
  next_ = std::max(next_, task);
  // Waking a thread costs as much as a small task, so the workers sleep until there are several.
  if (next_ - task <= window_ / 2) changed_.notify_all();
}

bool SearchPool::deliver_task(size_t number, const MatchSink& sink) {
  advance_to(number);
  const Task& task = tasks_[number];
  std::unique_lock lock(mutex_);
  const bool is_mine = next_ == number;
  if (is_mine) ++next_;
  bool wanted = true;
  const auto poll = [&] { return wanted = sink({}); };
  while (!is_mine && !task.finished && wanted) {
    if (can_claim()) {
      search_next(lock, poll);
    } else if (!changed_.wait_for(lock, std::chrono::milliseconds(1), [&] { return task.finished; })) {
      poll();
    }
  }
  lock.unlock();
  if (!wanted) return false;
  return task.complete ? sink(task.matches) : search(plans_[task.plan], task.first, task.end, sink);
}

bool SearchPool::deliver(size_t plan, const MatchSink& sink) {
  for (size_t task = first_task_[plan]; task < first_task_[plan + 1]; ++task) {
    if (!deliver_task(task, sink)) return false;
  }
  return true;
}

}  // namespace satura::matching
