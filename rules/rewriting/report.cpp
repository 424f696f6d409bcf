#include "rules/rewriting/report.hpp"

#include <algorithm>
#include <array>
#include <numeric>

namespace satura {

std::string_view name_of(StopReason reason) {
  constexpr std::array kNames{"running",    "saturated",   "goal",       "iteration_limit",
                              "node_limit", "match_limit", "time_limit", "interrupted"};
  return kNames.at(static_cast<size_t>(reason));
}

uint64_t RuleReport::refused() const { return std::accumulate(refusals.begin(), refusals.end(), uint64_t{0}); }

void RuleReport::add(const RuleReport& other) {
  matches += other.matches;
  refusals.resize(std::max(refusals.size(), other.refusals.size()));
  for (size_t reason = 0; reason < other.refusals.size(); ++reason) refusals[reason] += other.refusals[reason];
  new_nodes += other.new_nodes;
  merges += other.merges;
  bans += other.bans;
  seconds += other.seconds;
}

std::vector<RuleReport> RunReport::rule_totals() const {
  std::map<std::string_view, RuleReport> by_name;
  for (const IterationReport& iteration : iterations) {
    for (const RuleReport& rule : iteration.rules) {
      by_name.try_emplace(rule.name, RuleReport{rule.name}).first->second.add(rule);
    }
  }
  std::vector<RuleReport> totals;
  for (auto& [name, total] : by_name) {
    if (total.matches > 0) totals.push_back(std::move(total));
  }
  std::stable_sort(totals.begin(), totals.end(),
                   [](const auto& a, const auto& b) { return a.new_nodes > b.new_nodes; });
  return totals;
}

void RunReport::append(const RunReport& later) {
  stop_reason = later.stop_reason;
  iterations.insert(iterations.end(), later.iterations.begin(), later.iterations.end());
  seconds += later.seconds;
  for (const auto& [rules, count] : later.feeds) feeds[rules] += count;
}

}  // namespace satura
