#pragma once

#include <memory>

#include "frontends/api/options.hpp"

namespace satura {

// A graph's e-graph, on its way through the phases of the rules.
class Saturation {
 public:
  Saturation(Graph input, Options options);

  // Runs one iteration, and returns whether there is more to do.
  bool step();
  void run();

  const Graph& input() const { return *input_; }
  const Options& options() const { return options_; }
  // A large scalar graph moves to a fresh e-graph once it is vectorized, unless the run is traced.
  TensorEGraph& tensors() { return *tensors_; }
  const TensorEGraph& tensors() const { return *tensors_; }
  // The iterations so far.
  RunReport report() const;

 private:
  void start_phase();
  void end_phase();
  void keep_only_vectorized_form();

  std::shared_ptr<const Graph> input_;
  Options options_;
  std::unique_ptr<TensorEGraph> tensors_;
  Phase phase_ = Phase::Flatten;
  std::vector<Rewrite> rewrites_;
  std::optional<Runner> runner_;
  RunReport earlier_;  // of the phases that have ended
  std::optional<StopReason> cut_short_;
  bool done_ = false;
};

}  // namespace satura
