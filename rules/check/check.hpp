#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include "engine/ir/interpreter.hpp"
#include "rules/rule_set.hpp"

namespace satura {

enum class RuleVerdict : uint8_t {
  Holds,
  Wrong,     // there is a counterexample
  Untested,  // no graph was found on which the rule applies
  Faulty,    // the rule itself is ill-typed, as with a guard that is no truth value
};
// "holds", "wrong", "untested" or "faulty".
std::string_view to_string(RuleVerdict verdict);

struct RuleCheck {
  std::string name;
  RuleVerdict verdict = RuleVerdict::Holds;
  size_t cases = 0;    // the graphs on which both sides were compared
  std::string report;  // for people, in several lines: the counterexample, or what refused. Empty if the rule holds.
  std::string hint;    // how the rule might be mended, where that is evident
};

struct CheckOptions {
  uint64_t seed = 0;
  size_t cases = 500;                              // for each rule, shared among its forms
  std::function<void(const RuleCheck&)> progress;  // called after each rule; what it throws ends the check
  // Runs a graph of static shapes on the kernels. With it, those that a lowering rule names are tested against their
  // meanings. `run_on_kernels` in frontends/api/verify.hpp is such a function.
  std::function<std::vector<Tensor>(const Graph&, const Feeds&)> run_kernels;
};

// Tests each rule on drawn graphs in the reference interpreter, and each derivative against finite differences.
// There is one result for each rule, in order, which depends only on that rule and the options.
std::vector<RuleCheck> check_rules(const RuleSet& rules, const CheckOptions& options = {});

}  // namespace satura
