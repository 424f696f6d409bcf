#pragma once

#include "frontends/api/program.hpp"
#include "frontends/cli/shared_flags.hpp"

namespace satura::cli {

// What `run` and `bench` share.
struct ExecutionFlags {
  void declare(Flags& flags, const std::string& input_help);
  // Specializes the graph to the feeds, and compiles it.
  Program compile(Graph loaded, const Feeds& feeds) const;

  GraphFlags graph;
  InputFlags inputs;
  bool no_optimize = false;
  bool gradients = false;
};

// As in "Conv, 2 Add, Relu".
std::string counted(const std::vector<std::string>& operators);
// A table of the kernels that take one, if any does.
void print_slow_paths(std::span<const KernelEstimate> kernels);

}  // namespace satura::cli
