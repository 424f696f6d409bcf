#include <algorithm>
#include <cmath>
#include <optional>
#include <random>

#include "extract/extractor.hpp"
#include "extract/extractors/bottom_up.hpp"
#include "extract/extractors/exact/exact.hpp"
#include "extract/extractors/local_search.hpp"
#include "tests/support/property.hpp"

namespace satura::extraction {
namespace {

constexpr double kSlack = 1e-9;

// Up to eight classes, with cycles, repeated children and roots, and zero, fractional, infinite and negative costs.
Problem random_problem(uint32_t seed) {
  std::mt19937 random(seed);
  const auto below = [&](uint32_t limit) { return static_cast<uint32_t>(random() % limit); };
  const bool negative = below(3) == 0;
  const bool cyclic = below(4) != 0;
  const double unit = below(2) == 0 ? 1 : 0.37;
  Problem problem;
  problem.add_classes(1 + below(8));
  for (const ClassIndex eclass : problem.classes()) {
    for (uint32_t nodes = 1 + below(3); nodes != 0; --nodes) {
      std::vector<ClassIndex> children(eclass == 0 ? 0 : below(8) == 0 ? 0 : 1 + below(3));
      for (ClassIndex& child : children) child = below(cyclic && below(2) == 0 ? problem.class_count() : eclass);
      const double cost = unit * (below(4) == 0 ? 0 : static_cast<double>(below(12)) - (negative ? 3 : 0));
      problem.add_node(eclass, below(30) == 0 ? HUGE_VAL : cost, children);
    }
  }
  problem.add_root(problem.class_count() - 1);
  for (uint32_t more = below(4); more != 0; --more) problem.add_root(below(problem.class_count()));
  return problem;
}

struct Optima {
  double dag = HUGE_VAL;
  double tree = HUGE_VAL;
  Choice best;  // empty if no choice is valid
};

// Tries every choice. The nodes of a class are consecutive.
Optima brute_force(const Problem& problem) {
  Choice first(problem.class_count(), kNoNode);
  for (const NodeIndex node : problem.nodes()) first[problem.owner(node)] = std::min(first[problem.owner(node)], node);
  Optima optima;
  for (Choice choice = first;;) {
    if (is_valid(problem, choice)) {
      optima.tree = std::min(optima.tree, tree_cost(problem, choice));
      if (dag_cost(problem, choice) < optima.dag) optima = {dag_cost(problem, choice), optima.tree, choice};
    }
    ClassIndex digit = 0;
    for (; digit < choice.size(); ++digit) {
      ++choice[digit];
      if (choice[digit] < problem.node_count() && problem.owner(choice[digit]) == digit) break;
      choice[digit] = first[digit];
    }
    if (digit == choice.size()) return optima;
  }
}

// Checks `property` on random problems that have a valid choice.
void for_solvable_problems(int cases, void (*property)(const Problem&, const Optima&)) {
  testing::check_property(cases, [&] {
    const Problem problem = random_problem(*rc::gen::resize(100, rc::gen::arbitrary<uint32_t>()));
    const Optima optima = brute_force(problem);
    if (!optima.best.empty()) property(problem, optima);
  });
}

}  // namespace

TEST_CASE("every extractor gives a valid choice at its true cost, or says that there is none") {
  testing::check_property(500, [] {
    const Problem problem = random_problem(*rc::gen::resize(100, rc::gen::arbitrary<uint32_t>()));
    const Optima optima = brute_force(problem);
    for (const std::string_view name : kExtractorNames) {
      const Options options{parse_extractor(name)};
      if (optima.best.empty()) {
        RC_ASSERT_THROWS_AS(extract(problem, options), NoFiniteTerm);
        continue;
      }
      const Result result = extract(problem, options);
      RC_ASSERT(result.dag_cost == dag_cost(problem, result.choice));
      RC_ASSERT(result.tree_cost == tree_cost(problem, result.choice));
      const size_t unchosen = std::ranges::count(result.choice, kNoNode);
      RC_ASSERT(topological_order(problem, result.choice).size() + unchosen == problem.class_count());
      RC_ASSERT(extract(problem, {.extractor = options.extractor, .start = optima.best}).dag_cost <= optima.dag);
    }
  });
}

TEST_CASE("tree finds the least tree cost, and greedy a DAG that is no dearer than that tree's") {
  for_solvable_problems(500, [](const Problem& problem, const Optima& optima) {
    const Result tree = extract(problem, {Extractor::Tree});
    if (!problem.has_negative_cost() || !Topology(problem).has_cycle())
      RC_ASSERT(tree.tree_cost <= optima.tree + kSlack);
    if (!problem.has_negative_cost())
      RC_ASSERT(extract(problem, {Extractor::Greedy}).dag_cost <= tree.dag_cost + kSlack);
  });
}

TEST_CASE("search and exact find the least DAG cost of a small problem") {
  for_solvable_problems(1500, [](const Problem& problem, const Optima& optima) {
    RC_ASSERT(extract(problem, {Extractor::Search}).dag_cost <= optima.dag + kSlack);
    const Result exact = extract(problem, {Extractor::Exact});
    RC_ASSERT(exact.dag_cost <= optima.dag + kSlack);
    RC_ASSERT(exact.lower_bound == exact.dag_cost);
  });
}

// Problems this small are settled before they reach the next two stages, so these are called directly.

TEST_CASE("local search keeps a choice valid and never makes it dearer") {
  for_solvable_problems(500, [](const Problem& problem, const Optima&) {
    const Topology topology(problem);
    const Choice start = derive(topology).choice;
    Deadline never;
    RC_ASSERT(dag_cost(problem, local_search(topology, start, 1, {20'000}, never)) <=
              dag_cost(problem, start) + kSlack);
  });
}

TEST_CASE("the integer program finds and proves the optimum from a poor start") {
  for_solvable_problems(300, [](const Problem& problem, const Optima& optima) {
    Deadline never;
    Decomposition parts(problem, never);
    std::vector<uint32_t> all;
    for (uint32_t index = 0; index < parts.part_count(); ++index) {
      const Part part = parts.part(index);
      const std::vector<double> shortsighted(part.problem.class_count(), 0);
      parts.adopt(part, derive(Topology(part.problem), {.shares = shortsighted}).choice);
      all.push_back(index);
    }
    RC_ASSERT(close_gaps(parts, all, never) == 0.0);
    RC_ASSERT(dag_cost(problem, parts.choice()) <= optima.dag + kSlack);
  });
}

}  // namespace satura::extraction
