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

}  // namespace satura::cli
