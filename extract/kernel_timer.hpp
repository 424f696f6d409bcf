#pragma once

#include "engine/exec/estimate.hpp"
#include "extract/measured_model.hpp"
#include "extract/timing_cache.hpp"

namespace satura {

// Times the executor's kernels on one thread, each distinct one once.
class KernelTimer {
 public:
  struct Seconds {
    double measured = 0;
    double predicted = 0;
  };

  KernelTimer(std::filesystem::path cache, const TimingLimits& limits);

  // The sums over the graph's kernels. It runs only if one of them is new. Nothing is returned for a graph that cannot
  // run, has a side effect or a symbolic shape, or is beyond the limits.
  std::optional<Seconds> time(const Graph& graph);
  void save() { cache_.save(); }

 private:
  void measure(const Graph& graph, std::span<const KernelEstimate> kernels);

  TimingCache cache_;
  TimingLimits limits_;
  double seconds_spent_ = 0;
};

}  // namespace satura
