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

// Links are added from the strongest down, until one closes a cycle.
std::vector<std::string> RunReport::feeding_cycle() const {
  if (stop_reason < StopReason::IterationLimit || stop_reason == StopReason::Interrupted) return {};
  std::vector<std::pair<std::pair<std::string, std::string>, uint64_t>> links(feeds.begin(), feeds.end());
  std::ranges::stable_sort(links, std::greater(), [](const auto& link) { return link.second; });
  std::multimap<std::string, std::string> feeders;
  for (const auto& [link, count] : links) {
    const auto& [feeder, fed] = link;
    feeders.emplace(fed, feeder);
    std::map<std::string, std::string> next = {{feeder, fed}};  // on the way to `feeder`
    for (std::vector<std::string> pending = {feeder}; !pending.empty() && !next.contains(fed);) {
      const std::string rule = pending.back();
      pending.pop_back();
      for (auto [earlier, end] = feeders.equal_range(rule); earlier != end; ++earlier) {
        if (next.emplace(earlier->second, rule).second) pending.push_back(earlier->second);
      }
    }
    if (!next.contains(fed)) continue;
    std::vector<std::string> cycle = {feeder};
    while (next[cycle.back()] != feeder) cycle.push_back(next[cycle.back()]);
    return cycle;
  }
  return {};
}

void RunReport::append(const RunReport& later) {
  stop_reason = later.stop_reason;
  iterations.insert(iterations.end(), later.iterations.begin(), later.iterations.end());
  seconds += later.seconds;
  for (const auto& [rules, count] : later.feeds) feeds[rules] += count;
}

}  // namespace satura
