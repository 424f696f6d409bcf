#include "frontends/cli/interrupt.hpp"

#include <atomic>
#include <ctime>

namespace satura::cli {
namespace {

// When the first Ctrl-C came, in milliseconds; 0 before that.
std::atomic<long long> interrupted_at{0};

// `timeout` and some terminals deliver one Ctrl-C twice, so only a later one counts as the second.
void on_interrupt(int signal) {
  constexpr long long kEchoMilliseconds = 200;
  timespec time{};
  clock_gettime(CLOCK_MONOTONIC, &time);
  const long long now = time.tv_sec * 1000LL + time.tv_nsec / 1'000'000 + 1;
  long long first = 0;
  if (interrupted_at.compare_exchange_strong(first, now) || now - first < kEchoMilliseconds) return;
  std::signal(signal, SIG_DFL);
  std::raise(signal);
}

}  // namespace

Interrupt::Interrupt() {
  interrupted_at = 0;
  struct sigaction action {};
  action.sa_handler = on_interrupt;
  action.sa_flags = SA_RESTART;
  sigaction(SIGINT, &action, &previous_);
}

Interrupt::~Interrupt() { sigaction(SIGINT, &previous_, nullptr); }

bool Interrupt::requested() { return interrupted_at.load(std::memory_order_relaxed) != 0; }

}  // namespace satura::cli
