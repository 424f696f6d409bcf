#include "frontends/formats/egraph_file.hpp"

#include <doctest/doctest.h>

#include <cmath>

#include "extract/extractor.hpp"

namespace satura {
namespace {

// As egglog writes it: no roots, a child named before it is defined, and a subsumed node that still stands for its
// class.
const char* const kEgglogFile = R"({
  "nodes": {
    "negate": {"op": "Neg", "children": ["times"], "eclass": "Math-3", "cost": 1.0, "subsumed": false},
    "times": {"op": "Mul", "children": ["x", "x"], "eclass": "Math-2", "cost": 1.0, "subsumed": true},
    "square": {"op": "Square", "children": ["x"], "eclass": "Math-2", "cost": 5.5, "subsumed": false},
    "omitted": {"op": "[...]", "children": [], "eclass": "Math-1", "cost": null},
    "x": {"op": "Var", "eclass": "Math-1"}
  },
  "root_eclasses": [],
  "class_data": {"Math-3": {"type": "Math", "let": "first, $goal"}, "Math-1": {"type": null}}
})";

double cost_from_root(const std::string& root) {
  return extraction::extract(parse_egraph(kEgglogFile, std::vector{root}).problem).dag_cost;
}

}  // namespace

TEST_CASE("an e-graph file's subsumed nodes and null costs are never chosen, and a missing cost is 1") {
  const EGraphFile file = parse_egraph(kEgglogFile, std::vector<std::string>{"Math-3"});
  CHECK(file.class_ids == std::vector<std::string>{"Math-3", "Math-2", "Math-1"});
  CHECK(file.node_ids == std::vector<std::string>{"negate", "times", "square", "omitted", "x"});
  CHECK(std::isinf(file.problem.cost(3)));
  CHECK(extraction::extract(file.problem).choice == extraction::Choice{0, 2, 4});
}

TEST_CASE("an e-graph's root is named by class, node or let") {
  for (const char* name : {"Math-3", "negate", "first", "$goal", "goal"}) CHECK(cost_from_root(name) == 7.5);
  CHECK(cost_from_root("Math-2") == 6.5);
  CHECK_THROWS_WITH_AS(cost_from_root("firts"), doctest::Contains("did you mean \"first\""), Error);
  CHECK_THROWS_WITH_AS(parse_egraph(kEgglogFile), doctest::Contains("--root, such as \"$goal\""), Error);
}

TEST_CASE("an e-graph file may have extra keys, numbers as ids and classes as children") {
  const EGraphFile file = parse_egraph(R"({
    "root_eclasses": [7, "7"], "comment": {"nodes": [1, {"cost": "x"}]},
    "nodes": {"7": {"eclass": 3, "cost": 2, "children": null, "satura": {"shape": [[1], 2.5], "eclass": true}},
              "b": {"extra": [{"children": 1}], "children": [7, "3"], "eclass": 7, "cost": -0.5}}})");
  const extraction::Result result = extraction::extract(file.problem);
  CHECK(result.dag_cost == 1.5);
  CHECK(result.tree_cost == 7);
}

TEST_CASE("a malformed e-graph file is refused with the place and the cause") {
  const std::pair<const char*, const char*> cases[] = {
      {R"([])", "an e-graph is a JSON object"},
      {R"({})", "\"nodes\" is missing"},
      {R"({"nodes": []})", "is this a compute graph?"},
      {R"({"nodes": {}})", "names no class"},
      {R"({"nodes": {"a": 1}})", "node \"a\": expected an object"},
      {R"({"nodes": {"a": {"eclass": "c"}, "b": {}}})", "node \"b\": \"eclass\" is missing"},
      {R"({"nodes": {"a": {"eclass": ["c"]}}})", "must be a class id"},
      {R"({"nodes": {"a": {"eclass": "c", "cost": "1"}}})", "\"cost\" must be a number"},
      {R"({"nodes": {"a": {"eclass": "c", "cost": NaN}}})", "a cost cannot be nan"},
      {R"({"nodes": {"a": {"eclass": "c", "subsumed": 1}}})", "true or false"},
      {R"({"nodes": {"a": {"eclass": "c", "children": "a"}}})", "must be a list of node ids"},
      {R"({"nodes": {"a": {"eclass": "c", "children": [null]}}})", "must be a node id"},
      {R"({"nodes": {"a": {"eclass": "c", "children": ["b"]}}})", "child \"b\" is not among the nodes"},
      {R"({"nodes": {"a": {"eclass": "c"}, "a": {"eclass": "d"}}})", "defined twice"},
      {R"({"nodes": {"a": {"eclass": "c"}}, "root_eclasses": "c"})", "must be a list of class ids"},
      {R"({"nodes": {"a": {"eclass": "c"}}, "root_eclasses": ["d"]})", "the root \"d\" is no class"},
      {R"({"nodes": {"a": {"eclass": )", "line 1"}};
  for (const auto& each : cases) CHECK_THROWS_WITH_AS(parse_egraph(each.first), doctest::Contains(each.second), Error);
}

}  // namespace satura
