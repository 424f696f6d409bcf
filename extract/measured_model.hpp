#pragma once

#include <filesystem>

#include "extract/cost_model.hpp"

namespace satura {

// What is too large to be timed.
struct TimingLimits {
  double call_seconds = 0.2;  // predicted for one call of a graph
  double bytes = 1e9;         // of a graph's inputs, constants and outputs, and its largest kernel's traffic
  size_t nodes = 20'000;
  double total_seconds = 30;  // spent on compiling and timing, after which only the cache is asked
};

// Microseconds on this machine, on one thread, from timing each distinct kernel once. What cannot be timed costs what
// `simd` predicts. The times are kept in the file `cache`, unless that is empty.
CostModelPtr measured_model(std::filesystem::path cache = {}, const TimingLimits& limits = {});

}  // namespace satura
