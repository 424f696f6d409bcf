#include "frontends/api/samples.hpp"

#include <doctest/doctest.h>

#include "frontends/satura.hpp"

namespace satura {
namespace {

// Gives the shapes drawn for the inputs "a" and "b", after checking that `op` of the two runs on them.
std::string fitted_shapes(std::string_view op, const Shape& a, const Shape& b, const Feeds& given = {}) {
  Graph graph;
  const ValueId first = graph.add_input("a", {DType::Float32, a});
  graph.add_output("y", graph.add(op, {first, graph.add_input("b", {DType::Float32, b})}));
  CHECK(verify(graph, graph, MathLevel::Exact, given).agrees);
  const Feeds feeds = fitting_feeds(graph, 1, given);
  return to_string(feeds.at("a").shape()) + to_string(feeds.at("b").shape());
}

TEST_CASE("symbols get sizes on which the graph runs, and different ones where they may") {
  const Dim m = named_dim("M");
  const Dim n = named_dim("N");
  CHECK(fitted_shapes("Add", {m, 1}, {1, n}) == "[2, 1][1, 3]");
  CHECK(fitted_shapes("Add", {m, 5}, {n, 5}) == "[2, 5][2, 5]");
  CHECK(fitted_shapes("Add", {m, 5}, {n, 5}, {{"b", Tensor(DType::Float32, {9, 5})}}) == "[9, 5][9, 5]");
  CHECK(fitted_shapes("MatMul", {m, n}, {77, 5}) == "[2, 77][77, 5]");
  CHECK(fitted_shapes("MatMul", {kUnknownDim, kUnknownDim}, {77, 5}) == "[2, 77][77, 5]");
  CHECK(fitted_shapes("Conv", {1, 1, m, n}, {1, 1, 7, 5}) == "[1, 1, 7, 5][1, 1, 7, 5]");
}

TEST_CASE("a size is taken back if a later symbol cannot match it") {
  Graph graph;
  const ValueId a = graph.add_input("a", {DType::Float32, Shape{named_dim("M")}});
  const ValueId b = graph.add_input("b", {DType::Float32, Shape{named_dim("N")}});
  graph.add_output("sum", graph.add("Add", {a, b}));
  graph.add_output("product", graph.add("MatMul", {b, graph.add_input("w", {DType::Float32, Shape{9, 2}})}));
  CHECK(fitting_feeds(graph, 1).at("a").shape() == Shape{9});
}

TEST_CASE("a graph that runs on no size cannot be verified") {
  Graph graph;
  const ValueId a = graph.add_input("a", {DType::Float32, Shape{named_dim("M")}});
  graph.add_output("y", graph.add("MatMul", {a, graph.add_input("v", {DType::Float32, Shape{5}})}));
  graph.add_output("z", graph.add("MatMul", {a, graph.add_input("w", {DType::Float32, Shape{6}})}));
  CHECK_THROWS_WITH_AS(verify(graph, graph, MathLevel::Exact), doctest::Contains("MatMul"), Error);
}

}  // namespace
}  // namespace satura
