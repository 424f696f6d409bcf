#pragma once

#include <memory>
#include <span>
#include <string>
#include <vector>

#include "engine/exec/estimate.hpp"
#include "engine/ir/graph.hpp"

namespace satura {

struct ExecOptions {
  int threads = 0;            // 0: the cores that the process may use
  bool exact = false;         // no contraction of a*b+c across operators
  bool generate_code = true;  // false: fused loops run in the portable interpreter, even on x86
  // A thread takes part in a kernel only for this much predicted work: less does not repay waking it.
  double seconds_for_thread = 6e-6;
  std::optional<Machine> machine;  // a calibration, for block sizes and threads. The vector width is always the host's.
};

// The scratch memory of one call. Calls that overlap need one each.
class Workspace {
 public:
  Workspace(Workspace&&) noexcept;
  Workspace& operator=(Workspace&&) noexcept;
  ~Workspace();

 private:
  friend class Executable;
  struct State;
  explicit Workspace(std::unique_ptr<State> state);
  std::unique_ptr<State> state_;
};

struct KernelProfile {
  KernelEstimate kernel;
  double measured_seconds = 0;  // the median over the calls
};

// A graph compiled for the SIMD kernels: planned, with its weights packed.
class Executable {
 public:
  // Every shape must be static. Throws Error, naming at once all the operators that cannot run.
  Executable(Graph graph, const ExecOptions& options);
  Executable(Executable&&) noexcept;
  Executable& operator=(Executable&&) noexcept;
  ~Executable();

  // The graph's inputs, then its parameters. Both are read afresh on each call.
  std::span<const Type> argument_types() const;
  std::span<const Type> output_types() const;

  Workspace make_workspace() const;
  // Each pointer is to dense row-major elements of its type, at that type's alignment. Allocates nothing.
  void run(std::span<const void* const> arguments, std::span<void* const> outputs, Workspace& workspace) const;
  // Runs for about `seconds`, timing each kernel.
  std::vector<KernelProfile> profile(std::span<const void* const> arguments, std::span<void* const> outputs,
                                     Workspace& workspace, double seconds) const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace satura
