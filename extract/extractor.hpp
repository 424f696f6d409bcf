#pragma once

#include <array>
#include <functional>
#include <optional>
#include <string_view>

#include "extract/problem.hpp"

namespace satura::extraction {

enum class Extractor : uint8_t {
  Tree,    // the least tree cost; blind to sharing
  Greedy,  // aware of sharing, in near-linear time
  Search,  // pruning, greedy, then local search under a work budget that grows with the problem
  Exact,   // Search, then an integer program; gives a lower bound
};

// In the order of the enumerators.
inline constexpr std::array<std::string_view, 4> kExtractorNames = {"tree", "greedy", "search", "exact"};
constexpr std::string_view name_of(Extractor extractor) { return kExtractorNames[static_cast<size_t>(extractor)]; }
// Throws Error for an unknown name.
Extractor parse_extractor(std::string_view name);

inline constexpr double kDefaultExactSeconds = 10;

struct Options {
  Extractor extractor = Extractor::Search;
  // In seconds; the best choice so far is returned then. Without one, Exact takes kDefaultExactSeconds, and the others
  // never read the clock.
  std::optional<double> time_limit;
  // Asked now and then, on the calling thread. Returning true acts like the time limit; an exception passes through.
  std::function<bool()> interrupt;
  // A valid choice, or empty. The result's DAG cost is never above this one's, and on a tie this one is returned.
  Choice start;
  // Of the local search's random moves.
  uint64_t seed = 0;
};

struct Result {
  Choice choice;  // valid; kNoNode for exactly the classes that the roots do not reach
  double dag_cost = 0;
  double tree_cost = 0;
  // From Exact: no choice has a lower DAG cost. It equals `dag_cost` if that is proved optimal.
  std::optional<double> lower_bound;
};

// Throws NoFiniteTerm.
Result extract(const Problem& problem, const Options& options = {});

}  // namespace satura::extraction
