#include "extract/extractors/search.hpp"

#include "extract/extractors/enumerate.hpp"
#include "extract/extractors/greedy.hpp"
#include "extract/extractors/local_search.hpp"

namespace satura::extraction {
namespace {

// The parts share a budget of this much, and this much more for each node and edge, in proportion to their sizes.
constexpr double kBaseBudget = 55e6;
constexpr double kBudgetPerItem = 50;

}  // namespace

std::vector<uint32_t> search_parts(Decomposition& parts, const Choice& hint, uint64_t seed, Deadline& deadline) {
  std::vector<uint32_t> unproved;
  for (uint32_t index = 0; index < parts.part_count(); ++index) {
    const Part part = parts.part(index);
    if (const auto optimum = enumerate_small(part.problem)) {
      parts.adopt(part, *optimum);
      continue;
    }
    const Topology topology(part.problem);
    const Choice start = flow_choice(topology, parts.project(part, hint), deadline);
    const double share = static_cast<double>(part.problem.size()) / parts.size();
    const Effort effort{static_cast<size_t>(kBaseBudget * share + kBudgetPerItem * part.problem.size()), share};
    parts.adopt(part, local_search(topology, start, seed, effort, deadline));
    unproved.push_back(index);
  }
  return unproved;
}

}  // namespace satura::extraction
