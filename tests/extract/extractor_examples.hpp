#pragma once

#include <random>
#include <utility>
#include <vector>

#include "extract/problem.hpp"

// Extraction problems of known shapes, for tests and benchmarks.
namespace satura::extraction::examples {

struct NodeSpec {
  double cost;
  std::vector<ClassIndex> children;
};

inline ClassIndex add_class(Problem& problem, const std::vector<NodeSpec>& nodes) {
  const ClassIndex eclass = problem.add_classes();
  for (const NodeSpec& node : nodes) problem.add_node(eclass, node.cost, node.children);
  return eclass;
}

// The least cost of a block of `residual_network`.
inline constexpr double kBestBlockCost = 2.5e-2 + 1e-3 + 5 * 1e-4 + 2e-5 + 6 * 1e-10;

// Blocks of y = x + f(q(x), k(x), v(x)), priced like tensors: a value is in registers or stored, and each form can be
// had from the other. The three products are cheaper as slices of one, but only if all three switch.
inline Problem residual_network(size_t blocks) {
  Problem problem;
  struct Value {
    ClassIndex registers, stored;
  };
  const auto add_value = [&](const std::vector<NodeSpec>& nodes) {
    const ClassIndex registers = add_class(problem, nodes);
    const ClassIndex stored = add_class(problem, {{1e-4, {registers}}});
    problem.add_node(registers, 2e-5, std::vector{stored});
    return Value{registers, stored};
  };
  const auto weights = [&] { return add_class(problem, {{0, {}}}); };
  Value x = add_value({{0, {}}});
  for (size_t block = 0; block < blocks; ++block) {
    const Value merged = add_value({{2.5e-2, {x.stored, weights()}}});
    const auto product = [&] { return add_value({{1e-2, {x.stored, weights()}}, {1e-10, {merged.stored}}}); };
    const Value q = product(), k = product(), v = product();
    const Value mixed = add_value({{1e-3, {q.stored, k.stored, v.stored}}});
    const Value scaled = add_value({{2e-5, {mixed.registers}}, {2.1e-5, {mixed.registers, weights()}}});
    const Value shifted = add_value({{1e-10, {scaled.registers}}});
    const Value active = add_value({{1e-10, {shifted.registers}}, {3e-10, {scaled.registers}}});
    x = add_value({{1e-10, {active.registers, x.stored}}, {2e-10, {x.registers, active.registers}}});
  }
  problem.add_root(x.stored);
  return problem;
}

// A ladder of diamonds, whose tree cost doubles at each rung. Each rung can also be had from the one above, so all are
// on one cycle, and from the two below, so that none is on every path. The least cost is 1 + 3 * rungs.
inline Problem cyclic_ladder(size_t rungs) {
  Problem problem;
  ClassIndex below = add_class(problem, {{1, {}}});
  ClassIndex top = below;
  for (size_t rung = 0; rung < rungs; ++rung) {
    const ClassIndex left = add_class(problem, {{1, {top}}});
    const ClassIndex right = add_class(problem, {{1, {top}}});
    const ClassIndex joined = add_class(problem, {{1, {left, right}}, {6.5, {below}}});
    problem.add_node(top, 0.5, std::vector{joined});
    below = std::exchange(top, joined);
  }
  problem.add_root(top);
  return problem;
}

// Layers of scalars, each of which is a sum of products or an element of its layer's vector; and the vector is an array
// of them or one matrix product, which is cheaper only than many sums together. The last layer's scalars are the
// roots. The least cost is 1 + `width` * (1 + `layers`).
inline Problem perceptron(size_t layers, size_t width) {
  Problem problem;
  ClassIndex vector = add_class(problem, {{1, {}}});
  std::vector<ClassIndex> scalars(width);
  for (ClassIndex& scalar : scalars) scalar = add_class(problem, {{1, {vector}}});
  for (size_t layer = 0; layer < layers; ++layer) {
    vector = add_class(problem, {{static_cast<double>(width), {vector}}});
    const std::vector<ClassIndex> inputs = scalars;
    for (size_t index = 0; index < width; ++index) {
      const ClassIndex product = add_class(problem, {{1, {inputs[(index + 1) % width]}}});
      scalars[index] = add_class(problem, {{1.5, {inputs[index], product}}, {1, {vector}}});
    }
    problem.add_node(vector, 1, scalars);
  }
  for (const ClassIndex scalar : scalars) problem.add_root(scalar);
  return problem;
}

// Each element, a root, is free given any of `options` sets drawn at random.
inline Problem set_cover(uint32_t sets, uint32_t elements, uint32_t options, uint32_t seed) {
  std::mt19937 random(seed);
  Problem problem;
  for (uint32_t set = 0; set < sets; ++set) add_class(problem, {{1.0 + static_cast<double>(random() % 100), {}}});
  for (uint32_t element = 0; element < elements; ++element) {
    std::vector<NodeSpec> nodes(options);
    for (NodeSpec& node : nodes) node.children = {static_cast<ClassIndex>(random() % sets)};
    problem.add_root(add_class(problem, nodes));
  }
  return problem;
}

}  // namespace satura::extraction::examples
