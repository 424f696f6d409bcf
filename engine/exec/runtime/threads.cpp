#include "engine/exec/runtime/threads.hpp"

#include <sched.h>

#include <algorithm>
#include <chrono>
#include <fstream>
#include <system_error>

namespace satura::exec {
namespace {

// Longer than the kernels that run on one thread, and than the pause between the calls of a loop.
constexpr std::chrono::microseconds kSpinTime(500);

// Now and then it yields, in case the thread that it waits for needs this core.
template <class Done, class Tired>
void spin_until(const Done& done, const Tired& tired) {
  for (uint32_t turn = 1; !done(); ++turn) {
#ifdef __x86_64__
    __builtin_ia32_pause();
#endif
    if (turn % 1024 != 0) continue;
    if (tired()) return;
    std::this_thread::yield();
  }
}

}  // namespace

int usable_cores() {
  int64_t cores = std::thread::hardware_concurrency();
#ifdef __linux__
  if (cpu_set_t allowed; sched_getaffinity(0, sizeof(allowed), &allowed) == 0) cores = CPU_COUNT(&allowed);
  int64_t quota = 0;
  int64_t period = 0;
  if (std::ifstream("/sys/fs/cgroup/cpu.max") >> quota >> period && period > 0) cores = std::min(cores, quota / period);
#endif
  return static_cast<int>(std::max<int64_t>(cores, 1));
}

ThreadPool::ThreadPool(int threads) : desks_(threads - 1) {
  workers_.reserve(desks_.size());
  try {
    for (Desk& desk : desks_) workers_.emplace_back([this, &desk] { work(desk); });
  } catch (const std::system_error&) {
    // The caller does the parts of the workers that could not start.
  }
  // Starting a thread takes time and memory, which the first call should not pay.
  spin_until([&] { return round_ == workers_.size(); }, [] { return false; });
}

ThreadPool::~ThreadPool() {
  for (Desk& desk : desks_) desk.status = Status::Dismissed;
  wake_workers();
  for (std::thread& worker : workers_) worker.join();
}

void ThreadPool::Desk::accept() {
  Status offered = Status::Offered;
  if (status.load(std::memory_order_relaxed) != offered || !status.compare_exchange_strong(offered, Status::Running))
    return;
  kernel->run(frame);
  status.store(Status::Idle, std::memory_order_release);
}

void ThreadPool::work(Desk& desk) {
  ++round_;
  while (true) {
    const uint32_t round = round_;
    if (desk.status == Status::Dismissed) return;
    desk.accept();
    const auto until = std::chrono::steady_clock::now() + kSpinTime;
    spin_until([&] { return desk.status.load(std::memory_order_relaxed) != Status::Idle; },
               [&] { return std::chrono::steady_clock::now() > until; });
    if (desk.status == Status::Idle) round_.wait(round);
  }
}

void ThreadPool::wake_workers() {
  ++round_;
  round_.notify_all();
}

void ThreadPool::run(const Kernel& kernel, const Frame& frame, int64_t scratch_floats) {
  const std::span<Desk> desks(desks_.data(), frame.parts - 1);
  for (int part = 1; Desk & desk : desks) {
    desk.kernel = &kernel;
    desk.frame = {frame.buffers, frame.code, frame.scratch + part * scratch_floats, part, frame.parts};
    desk.status.store(Status::Offered, std::memory_order_release);
    ++part;
  }
  wake_workers();
  kernel.run(frame);
  for (Desk& desk : desks) desk.accept();
  for (Desk& desk : desks) {
    spin_until([&] { return desk.status.load(std::memory_order_acquire) == Status::Idle; }, [] { return false; });
  }
}

}  // namespace satura::exec
