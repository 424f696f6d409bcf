#include "frontends/api/timing.hpp"

#include <algorithm>

namespace satura {

// Calls that are too short for the clock are timed in batches.
Timing time_calls(Call& call, double seconds) {
  constexpr double kShortestSample = 20e-6;
  constexpr size_t kFewestSamples = 5;
  const auto sample = [&](uint64_t calls) {
    const Stopwatch watch;
    for (uint64_t i = 0; i < calls; ++i) call.run();
    return watch.seconds();
  };
  call.run();
  uint64_t batch = 1;
  while (sample(batch) < kShortestSample) batch *= 2;
  std::vector<double> samples;
  for (const Stopwatch total; samples.size() < kFewestSamples || total.seconds() < seconds;) {
    samples.push_back(sample(batch) / static_cast<double>(batch));
  }
  std::sort(samples.begin(), samples.end());
  return {samples[samples.size() / 2], samples.front(), samples.size() * batch};
}

}  // namespace satura
