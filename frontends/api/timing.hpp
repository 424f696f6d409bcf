#pragma once

#include <chrono>

#include "frontends/api/program.hpp"

namespace satura {

class Stopwatch {
 public:
  double seconds() const { return std::chrono::duration<double>(std::chrono::steady_clock::now() - start_).count(); }

 private:
  std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
};

// Seconds for one call.
struct Timing {
  double median = 0;
  double fastest = 0;
  uint64_t calls = 0;
};

// Runs the call once to warm up, and then for about `seconds`, and at least five times.
Timing time_calls(Call& call, double seconds);

}  // namespace satura
