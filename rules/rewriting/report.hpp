#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <vector>

namespace satura {

enum class StopReason : uint8_t {
  Running,    // not stopped yet
  Saturated,  // a whole iteration changed nothing, and no rule was held back
  Goal,
  IterationLimit,
  NodeLimit,
  MatchLimit,
  TimeLimit,
  Interrupted,
};
// "saturated", "node_limit" and so on.
std::string_view name_of(StopReason reason);

// What one rule did, in one iteration or in a whole run.
struct RuleReport {
  std::string name;
  uint64_t matches = 0;            // refused ones too
  std::vector<uint64_t> refusals;  // by reason
  uint64_t new_nodes = 0;          // some may have died since, as duplicates
  uint64_t merges = 0;             // of a left root with its right side; a match that changes nothing makes none
  uint32_t bans = 0;               // times that the scheduler cut it short
  double seconds = 0;

  uint64_t refused() const;
  void add(const RuleReport& other);
};

struct IterationReport {
  uint32_t number = 0;  // as in Provenance
  size_t nodes = 0;     // after its rebuild
  size_t classes = 0;
  double seconds = 0;
  std::vector<RuleReport> rules;  // those that had something new to look at, in the order given
};

struct RunReport {
  StopReason stop_reason = StopReason::Running;
  std::vector<IterationReport> iterations;
  double seconds = 0;
  // With RunOptions::count_feeds: for the names (a, b), how many accepted matches of b held a node made by a.
  std::map<std::pair<std::string, std::string>, uint64_t> feeds;

  // The totals of the rules that matched; those that made the most nodes come first.
  std::vector<RuleReport> rule_totals() const;
  // Of a run that stopped at a limit, with `feeds`: the cycle of rules whose weakest link fed the most matches. Each
  // feeds the next, and the last the first.
  std::vector<std::string> feeding_cycle() const;
  // Adds a later phase, whose stop reason becomes this one's.
  void append(const RunReport& later);
};

}  // namespace satura
