#pragma once

#include "engine/ir/interpreter.hpp"
#include "frontends/api/options.hpp"
#include "frontends/cli/command.hpp"

namespace satura::cli {

// --rules and --no-default-rules.
struct RuleFlags {
  void declare(Flags& flags);
  RuleSet rule_set() const;

  std::vector<std::string> files;
  bool no_default_rules = false;
};

// GRAPH, and how to optimize it.
struct GraphFlags {
  void declare(Flags& flags);
  // All but --cost and --extractor.
  void declare_for_saturation(Flags& flags, const std::string& threads_by_default);
  // With the shapes of --shape.
  Graph load() const;
  // They stop at Ctrl-C while an Interrupt lives, and show progress on a terminal.
  Options options() const;

  std::string path;
  std::vector<std::string> shapes;
  RuleFlags rules;
  std::string math = "real";
  std::string cost = "simd";
  std::string extractor = "search";
  std::string scheduler = "backoff";
  std::optional<int64_t> iterations;
  std::optional<int64_t> node_limit;
  std::optional<double> time_limit;
  std::optional<int64_t> threads;
  bool json = false;
};

// --input NAME=FILE.npy
struct InputFlags {
  void declare(Flags& flags, const std::string& help);
  // In the types that the graph declares.
  Feeds load(const Graph& graph) const;

  std::vector<std::string> assignments;
};

}  // namespace satura::cli
