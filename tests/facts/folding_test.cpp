#include "engine/ir/folding.hpp"

#include <doctest/doctest.h>

namespace satura {
namespace {

ValueId zeros_of(Graph& graph, const Shape& shape) { return graph.add_constant(Tensor(DType::Float32, shape)); }

size_t nodes_left(const Graph& source, std::initializer_list<ValueId> outputs) {
  Graph graph = source;
  for (const ValueId output : outputs) graph.add_output(std::to_string(index_of(output)), output);
  return fold_constants(graph).nodes().size();
}

TEST_CASE("an expression folds if its result is no larger than its constants, whatever lies between") {
  Graph graph;
  const ValueId outer = graph.add("Mul", {zeros_of(graph, {200, 1}), zeros_of(graph, {1, 200})});
  CHECK(nodes_left(graph, {outer}) == 1);
  const ValueId merged = graph.add("Add", {outer, zeros_of(graph, {200, 200})});
  CHECK(nodes_left(graph, {merged}) == 0);
}

TEST_CASE("a weight that is still needed is not stored twice") {
  Graph graph;
  const ValueId weight = zeros_of(graph, {100, 100});
  const ValueId transposed = graph.add("Transpose", {weight});
  CHECK(nodes_left(graph, {transposed}) == 0);
  CHECK(nodes_left(graph, {transposed, weight}) == 1);
}

TEST_CASE("what would fail, and what is trained, is left for run time") {
  Graph graph;
  const ValueId missing = graph.add("Gather", {zeros_of(graph, {3}), graph.add_constant(Tensor::ints({7}))});
  const ValueId trained = graph.add("Exp", {graph.add_parameter("w", Tensor::scalar(0.0F))});
  CHECK(nodes_left(graph, {graph.add("Neg", {missing}), trained}) == 3);
}

}  // namespace
}  // namespace satura
