#include "extract/problem.hpp"

#include <doctest/doctest.h>

#include <cmath>

#include "tests/extract/extractor_examples.hpp"

namespace satura::extraction {

TEST_CASE("a choice is priced as a tree and as a DAG") {
  Problem problem;
  const ClassIndex leaf = examples::add_class(problem, {{1, {}}});
  examples::add_class(problem, {{1000, {}}});
  const ClassIndex square = examples::add_class(problem, {{10, {leaf, leaf}}});
  const ClassIndex top = examples::add_class(problem, {{100, {square, leaf}}});
  for (const ClassIndex root : {top, square, top}) problem.add_root(root);
  const Choice choice{0, 1, 2, 3};
  CHECK(topological_order(problem, choice) == std::vector{leaf, square, top});
  CHECK(dag_cost(problem, choice) == 111);
  CHECK(tree_cost(problem, choice) == 113 + 12 + 113);
}

TEST_CASE("a choice is valid only if it is complete, finite and acyclic where the roots reach") {
  Problem problem;
  problem.add_classes(2);
  const NodeIndex down = problem.add_node(0, 1, std::vector<ClassIndex>{1});
  const NodeIndex up = problem.add_node(1, 1, std::vector<ClassIndex>{0});
  const NodeIndex loop = problem.add_node(1, 1, std::vector<ClassIndex>{1});
  const NodeIndex leaf = problem.add_node(1, 1, {});
  const NodeIndex infinite = problem.add_node(1, HUGE_VAL, {});
  const NodeIndex alone = problem.add_node(0, 1, {});
  problem.add_root(0);
  CHECK(is_valid(problem, {down, leaf}));
  CHECK(is_valid(problem, {alone, loop}));
  for (const NodeIndex wrong : {up, loop, infinite, alone, kNoNode}) CHECK_FALSE(is_valid(problem, {down, wrong}));
  CHECK_FALSE(is_valid(problem, {alone}));
  CHECK_THROWS_AS(dag_cost(problem, {down, up}), std::logic_error);
}

TEST_CASE("a problem refuses meaningless costs and unknown classes") {
  Problem problem;
  problem.add_classes();
  CHECK_THROWS_AS(problem.add_node(0, NAN, {}), Error);
  CHECK_THROWS_AS(problem.add_node(0, -HUGE_VAL, {}), Error);
  CHECK_THROWS_AS(problem.add_node(0, 1, std::vector<ClassIndex>{1}), std::logic_error);
  CHECK_THROWS_AS(problem.add_root(1), std::logic_error);
  CHECK(problem.node_count() == 0);
}

}  // namespace satura::extraction
