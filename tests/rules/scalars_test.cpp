#include <doctest/doctest.h>

#include "engine/ir/packing.hpp"
#include "tests/rules/scalar_graph.hpp"

namespace satura::testing {
namespace {

using Vector = ScalarGraph::Vector;

// Builds the graph with constant and with trainable weights, in order and shuffled. Each must keep its values, and
// shrink to `products` matrix products among at most `most` nodes.
void check_vectorizes(size_t products, size_t most, ValueId (*build)(ScalarGraph&)) {
  for (const bool trainable : {false, true}) {
    for (const bool shuffled : {false, true}) {
      ScalarGraph scalars(trainable, shuffled);
      const Graph graph = scalars.finish(build(scalars));
      const Graph optimized = optimize(graph).graph;
      CHECK(optimized.parameters().size() == graph.parameters().size());
      check_equivalent(graph, optimized);
      const Graph packed = pack_parameters(optimized).graph;
      INFO("trainable ", trainable, ", shuffled ", shuffled, ": ", operators_of(packed).substr(0, 600));
      const auto is_product = [](const Node& node) { return node.is("MatMul") || node.is("Gemm"); };
      CHECK(std::count_if(packed.nodes().begin(), packed.nodes().end(), is_product) == products);
      CHECK(packed.nodes().size() <= most);
    }
  }
}

Vector perceptron(ScalarGraph& g) {
  const Vector x = g.input("x", 20);
  return g.through(g.layer(16, 8), g.through(g.layer(20, 16), x, "Relu"));
}

ScalarGraph::Matrix batch_through(ScalarGraph& g, size_t outputs) {
  const auto hidden = g.layer(6, 16);
  const auto last = g.layer(16, outputs);
  ScalarGraph::Matrix rows;
  for (const Vector& x : g.input("x", 12, 6)) rows.push_back(g.through(last, g.through(hidden, x, "Tanh")));
  return rows;
}

TEST_CASE("a perceptron becomes two matrix products") {
  check_vectorizes(2, 5, [](ScalarGraph& g) { return g.array(perceptron(g)); });
}

TEST_CASE("a batch through shared weights becomes matrix-matrix products") {
  check_vectorizes(2, 5, [](ScalarGraph& g) {
    Vector rows;
    for (const Vector& row : batch_through(g, 4)) rows.push_back(g.array(row));
    return g.array(rows);
  });
}

TEST_CASE("squared error over a batch") {
  check_vectorizes(2, 16, [](ScalarGraph& g) {
    const auto rows = batch_through(g, 4);
    const auto targets = g.input("t", 12, 4);
    Vector errors;
    for (size_t s = 0; s < rows.size(); ++s) {
      for (size_t j = 0; j < 4; ++j) errors.push_back(g.apply("Pow", g.minus(rows[s][j], targets[s][j]), g.number(2)));
    }
    return g.over(g.sum(errors), g.number(12));
  });
}

TEST_CASE("hinge loss with an L2 term") {
  check_vectorizes(2, 26, [](ScalarGraph& g) {
    const auto rows = batch_through(g, 1);
    const Vector labels = g.input("t", 12);
    Vector losses;
    for (size_t s = 0; s < rows.size(); ++s) {
      losses.push_back(g.apply("Relu", g.minus(g.number(1), g.apply("Mul", labels[s], rows[s][0]))));
    }
    const Vector all(g.graph.parameters().begin(), g.graph.parameters().end());
    return g.apply("Add", g.apply("Mul", g.sum(losses), g.number(1.0F / 12)),
                   g.apply("Mul", g.number(1e-4F), g.sum(g.products(all, all))));
  });
}

TEST_CASE("softmax cross-entropy, by a class and by a one-hot vector") {
  check_vectorizes(2, 14, [](ScalarGraph& g) { return g.apply("Neg", g.apply("Log", g.softmax(perceptron(g))[3])); });
  check_vectorizes(2, 12, [](ScalarGraph& g) {
    Vector logs = g.softmax(perceptron(g));
    for (ValueId& value : logs) value = g.apply("Log", value);
    return g.apply("Neg", g.sum(g.products(g.input("t", 8), logs)));
  });
}

TEST_CASE("a softmax that subtracts its maximum computes its logits once") {
  check_vectorizes(2, 12, [](ScalarGraph& g) {
    Vector logits = perceptron(g);
    ValueId top = logits[0];
    for (size_t i = 1; i < logits.size(); ++i) top = g.apply("Max", top, logits[i]);
    for (ValueId& logit : logits) logit = g.minus(logit, top);
    return g.array(g.softmax(logits));
  });
}

TEST_CASE("an attention head") {
  check_vectorizes(5, 16, [](ScalarGraph& g) {
    const std::array layers = {g.layer(12, 8), g.layer(12, 8), g.layer(12, 8)};
    std::array<ScalarGraph::Matrix, 3> projected;
    for (const Vector& token : g.input("x", 6, 12)) {
      for (size_t i = 0; i < 3; ++i) projected[i].push_back(g.through(layers[i], token));
    }
    const auto& [queries, keys, values] = projected;
    Vector rows;
    for (const Vector& query : queries) {
      Vector scores;
      for (const Vector& key : keys) scores.push_back(g.apply("Mul", g.sum(g.products(query, key)), g.number(0.35F)));
      const Vector shares = g.softmax(scores);
      Vector row;
      for (size_t d = 0; d < 8; ++d) {
        Vector column;
        for (const Vector& value : values) column.push_back(value[d]);
        row.push_back(g.sum(g.products(shares, column)));
      }
      rows.push_back(g.array(row));
    }
    return g.array(rows);
  });
}

TEST_CASE("causal attention, whose rows are ragged") {
  check_vectorizes(6, 90, [](ScalarGraph& g) {
    const std::array layers = {g.layer(12, 8), g.layer(12, 8), g.layer(12, 8)};
    ScalarGraph::Matrix keys;
    ScalarGraph::Matrix columns(8);
    Vector rows;
    for (const Vector& token : g.input("x", 16, 12)) {
      const Vector query = g.through(layers[0], token);
      keys.push_back(g.through(layers[1], token));
      const Vector value = g.through(layers[2], token);
      Vector scores;
      for (const Vector& key : keys) scores.push_back(g.apply("Mul", g.sum(g.products(query, key)), g.number(0.35F)));
      const Vector shares = g.softmax(scores);
      Vector row;
      for (size_t d = 0; d < 8; ++d) {
        columns[d].push_back(value[d]);
        row.push_back(g.sum(g.products(shares, columns[d])));
      }
      rows.push_back(g.array(row));
    }
    return g.array(rows);
  });
}

TEST_CASE("a layer norm") {
  check_vectorizes(0, 13, [](ScalarGraph& g) {
    Vector x = g.input("x", 48);
    const ValueId mean = g.over(g.sum(x), g.number(48));
    for (ValueId& value : x) value = g.minus(value, mean);
    const ValueId variance = g.over(g.sum(g.products(x, x)), g.number(48));
    const ValueId scale = g.apply("Pow", g.apply("Add", variance, g.number(1e-5F)), g.number(-0.5F));
    const Vector gains = g.weights(48);
    const Vector biases = g.weights(48);
    for (size_t i = 0; i < x.size(); ++i)
      x[i] = g.apply("Add", g.apply("Mul", g.apply("Mul", x[i], scale), gains[i]), biases[i]);
    return g.array(x);
  });
}

TEST_CASE("a neuron with a missing term leaves the rest of its layer one product") {
  check_vectorizes(1, 14, [](ScalarGraph& g) {
    const Vector x = g.input("x", 40);
    auto layer = g.layer(40, 24);
    layer.weights[5].pop_back();
    return g.array(g.through(layer, x, "Relu"));
  });
}

TEST_CASE("neurons with a shared partial sum leave the rest of their layer one product") {
  check_vectorizes(2, 14, [](ScalarGraph& g) {
    const Vector x = g.input("x", 40);
    Vector outputs = g.through(g.layer(40, 24), x, "Relu");
    const ValueId shared = g.sum(g.products(g.weights(30), x));
    for (const size_t place : {3, 9}) {
      Vector terms = g.products(g.weights(10), {x.begin() + 30, x.end()});
      terms.push_back(shared);
      outputs[place] = g.apply("Relu", g.sum(terms));
    }
    return g.array(outputs);
  });
}

TEST_CASE("a matrix product written over two input matrices") {
  check_vectorizes(1, 1, [](ScalarGraph& g) {
    const auto a = g.input("a", 8, 10);
    const auto b = g.input("b", 10, 6);
    Vector rows;
    for (const Vector& row : a) {
      Vector sums;
      for (size_t j = 0; j < 6; ++j) {
        Vector column;
        for (const Vector& other : b) column.push_back(other[j]);
        sums.push_back(g.sum(g.products(row, column)));
      }
      rows.push_back(g.array(sums));
    }
    return g.array(rows);
  });
}

TEST_CASE("a sum of one scalar many times over adds no node for each term") {
  ScalarGraph g(false);
  const Graph graph = g.finish(g.sum(Vector(2000, g.input("x", 1)[0])));
  const Optimized result = optimize(graph, {.trace = true});
  CHECK(result.saturation->tensors().egraph().node_count() < graph.nodes().size() + 50);
  check_equivalent(graph, result.graph);
}

TEST_CASE("an explanation includes the rules that prepared the operands of a repeated pattern") {
  ScalarGraph g(false);
  const auto rules = needed_rules(optimize(g.finish(g.array(perceptron(g))), {.trace = true}));
  for (const char* name : {"sum-into-dot", "array-of-indexes", "dots-into-matmul", "lift-unary"}) {
    CHECK_MESSAGE(std::count(rules.begin(), rules.end(), name) == 1, name);
  }
}

TEST_CASE("a traced run gives the same graph as one that moves to a fresh e-graph") {
  ScalarGraph g(false);
  const Vector x = g.input("x", 100);
  const Graph graph = g.finish(g.array(g.through(g.layer(30, 4), g.through(g.layer(100, 30), x, "Relu"))));
  CHECK(operators_of(optimize(graph, {.trace = true}).graph) == "Add Add MatMul MatMul Relu");
  CHECK(operators_of(optimize(graph).graph) == "Add Add MatMul MatMul Relu");
}

}  // namespace
}  // namespace satura::testing
