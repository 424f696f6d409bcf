#pragma once

#include "frontends/api/program.hpp"
#include "rules/rewriting/stopwatch.hpp"

namespace satura {

// Seconds for one call.
struct Timing {
  double median = 0;
  double fastest = 0;
  uint64_t calls = 0;
};

// Runs the call once to warm up, and then for about `seconds`, and at least five times.
Timing time_calls(Call& call, double seconds);

}  // namespace satura
