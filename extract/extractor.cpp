#include "extract/extractor.hpp"

#include <fmt/core.h>

#include "extract/extractors/greedy.hpp"
#include "extract/extractors/tree.hpp"

namespace satura::extraction {
namespace {

Result priced(const Problem& problem, const Choice& choice) {
  Result result{Choice(choice.size(), kNoNode), dag_cost(problem, choice), tree_cost(problem, choice)};
  for (const ClassIndex eclass : topological_order(problem, choice)) result.choice[eclass] = choice[eclass];
  return result;
}

}  // namespace

Extractor parse_extractor(std::string_view name) {
  for (size_t index = 0; index < kExtractorNames.size(); ++index) {
    if (kExtractorNames[index] == name) return static_cast<Extractor>(index);
  }
  throw Error(fmt::format("unknown extractor \"{}\"; use tree, greedy, search or exact", name));
}

Result extract(const Problem& problem, const Options& options) {
  const Topology topology(problem);
  Choice choice = cheapest_trees(topology);
  if (options.extractor != Extractor::Tree) choice = greedy_choice(topology, {});
  if (!options.start.empty() && dag_cost(problem, options.start) <= dag_cost(problem, choice)) choice = options.start;
  return priced(problem, choice);
}

}  // namespace satura::extraction
