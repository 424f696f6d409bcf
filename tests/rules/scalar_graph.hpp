#pragma once

#include <algorithm>
#include <random>

#include "tests/rules/sketch.hpp"

namespace satura::testing {

// Builds a graph one scalar at a time, as micrograd does. If shuffled, terms and operands come in a random order.
class ScalarGraph {
 public:
  using Vector = std::vector<ValueId>;
  using Matrix = std::vector<Vector>;
  struct Layer {
    Matrix weights;
    Vector biases;
  };

  explicit ScalarGraph(bool trainable, bool shuffled = false) : trainable_(trainable), shuffled_(shuffled) {}

  ValueId number(float value) { return graph.add_constant(Tensor::scalar(value)); }
  ValueId apply(std::string_view op, ValueId x) { return graph.add(op, {x}); }
  ValueId apply(std::string_view op, ValueId a, ValueId b) {
    const bool swap = shuffled_ && operator_named(op).commutative && random_() % 2 == 0;
    return graph.add(op, {swap ? b : a, swap ? a : b});
  }
  // Micrograd's spellings of a - b and a / b.
  ValueId minus(ValueId a, ValueId b) { return apply("Add", a, apply("Mul", b, number(-1))); }
  ValueId over(ValueId a, ValueId b) { return apply("Mul", a, apply("Pow", b, number(-1))); }
  ValueId array(const Vector& elements) { return graph.add("Array", {elements.begin(), elements.end()}); }

  Vector elements(ValueId tensor) {
    Vector parts;
    for (int64_t i = 0; i < graph.type(tensor).shape->at(0); ++i)
      parts.push_back(graph.add("Index", {tensor}, {{"index", i}}));
    return parts;
  }
  Vector input(const std::string& name, Dim size) {
    return elements(graph.add_input(name, {DType::Float32, Shape{size}}));
  }
  Matrix input(const std::string& name, Dim rows, Dim columns) {
    Matrix matrix;
    for (const ValueId row : elements(graph.add_input(name, {DType::Float32, Shape{rows, columns}})))
      matrix.push_back(elements(row));
    return matrix;
  }

  Vector weights(size_t count, float scale = 1) {
    Vector made;
    for (size_t i = 0; i < count; ++i) {
      const Tensor value = Tensor::scalar(scale * (static_cast<float>(random_() % 20001) / 10000 - 1));
      made.push_back(trainable_ ? graph.add_parameter("w" + std::to_string(graph.parameters().size()), value)
                                : graph.add_constant(value));
    }
    return made;
  }
  Layer layer(size_t inputs, size_t outputs) {
    Layer made;
    for (size_t i = 0; i < outputs; ++i)
      made.weights.push_back(weights(inputs, 1.5F / std::sqrt(static_cast<float>(inputs))));
    made.biases = weights(outputs, 0.1F);
    return made;
  }

  // As Python's `sum`, which starts from 0.
  ValueId sum(Vector terms) {
    if (shuffled_) std::shuffle(terms.begin(), terms.end(), random_);
    ValueId total = number(0);
    for (const ValueId term : terms) total = apply("Add", total, term);
    return total;
  }
  Vector products(const Vector& a, const Vector& b) {
    Vector terms;
    for (size_t i = 0; i < a.size(); ++i) terms.push_back(apply("Mul", a[i], b[i]));
    return terms;
  }
  Vector through(const Layer& layer, const Vector& x, std::string_view activation = "") {
    Vector outputs;
    for (size_t i = 0; i < layer.biases.size(); ++i) {
      Vector terms = products(layer.weights[i], x);
      terms.push_back(layer.biases[i]);
      outputs.push_back(activation.empty() ? sum(terms) : apply(activation, sum(terms)));
    }
    return outputs;
  }
  Vector softmax(const Vector& logits) {
    Vector shares;
    for (const ValueId logit : logits) shares.push_back(apply("Exp", logit));
    const ValueId total = sum(shares);
    for (ValueId& share : shares) share = over(share, total);
    return shares;
  }

  Graph finish(ValueId output) {
    graph.add_output("y", output);
    return std::move(graph);
  }

  Graph graph;

 private:
  bool trainable_;
  bool shuffled_;
  std::mt19937 random_;
};

}  // namespace satura::testing
