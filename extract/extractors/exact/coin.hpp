#pragma once

#include <memory>
#include <span>

#include "extract/extractors/exact/program.hpp"

// COIN-OR's solvers, Clp and CBC. They are loaded at first use, so a program that never asks for them does not pay for
// them or for their BLAS. They overrun time limits, keep global state and assert: call them in a child process only.
namespace satura::extraction {

// A program with variables anywhere from 0 to 1. Rows may be added to the program between solves.
class Relaxation {
 public:
  // Throws Error if the solver is not installed.
  explicit Relaxation(const Program& program);

  // Returns whether it reached the optimum.
  bool solve(double seconds);
  std::span<const double> values() const;
  // Worked out here from the dual values, so it holds however early or inexactly the solver stopped.
  double lower_bound() const;

 private:
  const Program& program_;
  std::unique_ptr<void, void (*)(void*)> model_;
  int loaded_rows_ = 0;
};

struct IntegerOutcome {
  double lower_bound;          // at most the cutoff, which it equals if no solution lies below that
  std::vector<double> values;  // of the best solution found below the cutoff; or empty
};

// Looks only for solutions that cost less than `cutoff`, each at least `step` less than the one before.
IntegerOutcome solve_integer(const Program& program, double cutoff, double step, double seconds);

}  // namespace satura::extraction
