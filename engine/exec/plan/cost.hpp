#pragma once

#include "engine/exec/plan/plan.hpp"
#include "engine/ir/geometry.hpp"

namespace satura::exec {

// The time to move `bytes` that lie in a working set of `footprint` bytes.
double traffic_seconds(double bytes, double footprint, const Machine& machine);
// The same for values between kernels, which the weights of the other kernels push out of the caches as they pass.
double activation_seconds(double bytes, double footprint, double weight_bytes, const Machine& machine);

// Along the middle axis.
double reduction_seconds(const AxisSplit& split, const Machine& machine);

// The arithmetic of a loop over this many rows, without its traffic.
double loop_seconds(const Program& program, double rows, int64_t columns, const Machine& machine);

// Prices the steps of one plan, for one thread.
class Pricer {
 public:
  Pricer(const Plan& plan, const Machine& machine);

  // Without the name and the operators.
  KernelEstimate price(const Step& step) const;
  KernelEstimate describe(const Step& step) const;

 private:
  const Plan& plan_;
  const Machine& machine_;
  double lasting_bytes_ = 0;  // of weights, arguments and outputs, which a call passes over once
};

}  // namespace satura::exec
