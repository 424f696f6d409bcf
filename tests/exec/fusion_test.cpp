// What the planner fuses and which copies it avoids, and random graphs against the reference interpreter.
#include <algorithm>
#include <random>

#include "tests/exec/support.hpp"
#include "tests/support/property.hpp"

namespace satura::testing {
namespace {

void check_kernels(const Sketch& sketch, const ValueIds& outputs, std::string_view kinds) {
  const Graph graph = sketch.with_outputs(outputs);
  CHECK_EQ(kernel_kinds(graph), kinds);
  CHECK_EQ(disagreement(graph), "");
}

TEST_CASE("an elementwise DAG with broadcasts and several outputs is one loop") {
  Sketch g;
  const ValueId x = g.input({3, 5, 37});
  const ValueId scaled = g("Mul", {g("Tanh", {x}), g.input({5, 1})});
  const ValueId positive = g("Greater", {g("Add", {x, g.weights({37})}), g.number(0)});
  check_kernels(g, {scaled, positive, g("Where", {positive, scaled, g("Sigmoid", {x})})}, "loop");
}

TEST_CASE("a loop with more live values than registers spills") {
  Sketch g;
  const ValueId x = g.input({45});
  ValueIds terms;
  for (int i = 0; i < 40; ++i) terms.push_back(g("Add", {x, g.number(static_cast<float>(i))}));
  std::reverse(terms.begin(), terms.end());
  check_kernels(g, {g("Sum", terms)}, "loop");
}

TEST_CASE("a dense layer is one kernel, and its raw product can be an output too") {
  Sketch g;
  const ValueId product = g("MatMul", {g.input({7, 33}), g.weights({33, 19})});
  const ValueId y = g("Relu", {g("Add", {product, g.weights({19})})});
  check_kernels(g, {y}, "product");
  check_kernels(g, {y, product}, "product");
  check_kernels(g, {g("Less", {product, g.number(0)})}, "product");
}

TEST_CASE("attention copies only the transposed keys") {
  Sketch g;
  const ValueId x = g.input({2, 11, 48});
  const auto heads = [&](const Ints& perm) {
    const ValueId projected = g("Mul", {g("MatMul", {x, g.weights({48, 48})}), g.number(0.1F)});
    return g("Transpose", {g("Reshape", {projected, g.ints({2, 11, 3, 16})})}, {{"perm", perm}});
  };
  const ValueId queries = g("Mul", {heads({0, 2, 1, 3}), g.number(0.25F)});
  const ValueId scores = g("Add", {g("MatMul", {queries, heads({0, 2, 3, 1})}), g.input({2, 1, 1, 11})});
  const ValueId shares = g("Softmax", {scores});
  const ValueId mixed = g("MatMul", {g("Where", {g("IsNaN", {shares}), g.number(0), shares}), heads({0, 2, 1, 3})});
  check_kernels(g, {g("Reshape", {g("Transpose", {mixed}, {{"perm", Ints{0, 2, 1, 3}}}), g.ints({2, 11, 48})})},
                "product copy product product normalize product product");
}

TEST_CASE("convolutions write straight into nested Concats") {
  Sketch g;
  ValueId features = g.conv(g.input({2, 3, 6, 7}), 10, 1);
  for (int i = 0; i < 2; ++i) features = g("Concat", {features, g("Tanh", {g.conv(features, 9, 1)})}, {{"axis", 1}});
  check_kernels(g, {g("GlobalAveragePool", {features})}, "convolution convolution convolution reduce");
}

TEST_CASE("a pool joins the convolution before it, unless something else reads that") {
  Sketch g;
  const ValueId image = g("Relu", {g.conv(g.input({1, 3, 22, 9}), 8, 1)});
  const ValueId pooled = g("GlobalAveragePool", {g("MaxPool", {image}, {{"kernel_shape", Ints{2, 2}}})});
  check_kernels(g, {pooled}, "convolution reduce");
  check_kernels(g, {pooled, g("GlobalMaxPool", {image})}, "convolution pool reduce reduce");
}

TEST_CASE("an expansion and its depthwise convolution are one kernel, with both their epilogues") {
  Sketch g;
  const ValueId x = g.input({2, 5, 23, 11});
  const ValueId raw = g.conv(x, 20, 1);
  const ValueId wide = g("Sigmoid", {raw});
  for (const Dim stride : {1, 2, 4}) {
    const ValueId filtered = g.conv(wide, 20, 3, stride, 20);
    const ValueId y = g("GlobalMaxPool", {g("Add", {filtered, g.conv(x, 20, 1, stride)})});
    CHECK_EQ(disagreement(g.with_outputs({y})), "");
    const ValueId gated = g("GlobalMaxPool", {g("Tanh", {filtered})});
    check_kernels(g, {gated}, "convolution reduce");
    // The window skips some lines, but another result of the first epilogue needs them all.
    CHECK_EQ(disagreement(g.with_outputs({gated, g("Less", {raw, g.number(0)})})), "");
  }
}

TEST_CASE("constant and dead nodes are not kernels, but a huge constant is not kept") {
  Sketch g;
  const ValueId x = g.input({40, 40});
  g("Softmax", {x});
  check_kernels(g, {g("Add", {x, g("Tanh", {g("MatMul", {g.weights({40, 9}), g.weights({9, 40})})})})}, "loop");
  const ValueId huge = g("Add", {g.weights({8000, 1}), g.weights({8000})});
  CHECK_EQ(kernel_kinds(g.with_outputs({g("ReduceMax", {huge})})), "loop reduce");
}

// Grows a graph by operators that fit what it has so far. All values stay of moderate size.
class GraphGrower {
 public:
  explicit GraphGrower(uint64_t seed) : random_(seed) {
    values_.push_back(g_.input({pick(2) + 1, pick(20) + 1, pick(2) == 0 ? pick(6) + 1 : 21, pick(20) + 1}));
  }

  Graph grow(int nodes) {
    for (int i = 0; i < nodes; ++i) {
      const ValueId x = pick(3) > 0 ? values_.back() : any_value();
      const ValueId y = pick(2) == 0 ? elementwise(x) : pick(2) == 0 ? moved(x) : contracted(x);
      if (element_count(g_.shape(y)) <= 20000) values_.push_back(y);
    }
    return g_.with_outputs({values_.back(), any_value(), any_value()});
  }

 private:
  int64_t pick(size_t count) { return static_cast<int64_t>(random_() % count); }
  ValueId any_value() { return values_[pick(values_.size())]; }

  ValueId partner(const Shape& shape) {
    for (int attempt = 0; attempt < 3; ++attempt) {
      const ValueId other = any_value();
      if (broadcast(g_.shape(other), shape)) return other;
    }
    Shape thinned = shape;
    for (Dim& dim : thinned) dim = pick(2) == 0 ? 1 : dim;
    return pick(2) == 0 ? g_.input(thinned) : g_.weights(thinned);
  }

  ValueId elementwise(ValueId x) {
    constexpr std::array kUnary = {"Relu", "Tanh", "Sigmoid", "Neg", "HardSwish", "Erf", "Softsign"};
    constexpr std::array kBinary = {"Add", "Mul", "Max", "Min"};
    if (pick(2) == 0) return g_(kUnary[pick(kUnary.size())], {x});
    const ValueId other = partner(g_.shape(x));
    if (pick(4) > 0) return g_(kBinary[pick(kBinary.size())], {x, other});
    const ValueId flags = g_("Xor", {g_.input({g_.shape(x).back()}, DType::Bool), g_.input({}, DType::Bool)});
    return g_("Where", {flags, other, x});
  }

  ValueId moved(ValueId x) {
    Shape shape = g_.shape(x);
    const int64_t axis = pick(4);
    Ints perm = {0, 1, 2, 3};
    std::swap(perm[axis], perm[pick(4)]);
    switch (pick(4)) {
      case 0: return g_("Transpose", {x}, {{"perm", perm}});
      case 1: std::swap(shape[axis], shape[pick(4)]); return g_("Reshape", {x, g_.ints(shape)});
      case 2:
        return g_("Slice", {x, g_.ints({pick(shape[axis])}), g_.ints({999}), g_.ints({axis}), g_.ints({pick(2) + 1})});
      default: return g_("Concat", {pick(2) == 0 ? x : g_("Tanh", {x}), x}, {{"axis", axis}});
    }
  }

  ValueId contracted(ValueId x) {
    const Shape shape = g_.shape(x);
    const auto tamed = [&](ValueId y) { return g_("Mul", {y, g_.number(0.1F)}); };
    switch (pick(7)) {
      case 0: return tamed(g_("MatMul", {x, g_.weights({shape[3], pick(40) + 1})}));
      case 1: return tamed(g_("MatMul", {g_("Tanh", {x}), g_("Transpose", {x}, {{"perm", Ints{0, 1, 3, 2}}})}));
      case 2: return tamed(g_.conv(x, pick(20) + 1, pick(3) + 1, pick(2) + 1));
      case 3: return g_.conv(x, shape[1], 3, 1, shape[1]);
      case 4: return g_("MaxPool", {x}, {{"kernel_shape", Ints{2, 2}}, {"pads", Ints{1, 1, 0, 0}}});
      case 5: return g_("ReduceMax", {x, g_.ints({pick(4)})});
      default: return g_("Softmax", {x}, {{"axis", pick(4)}});
    }
  }

  std::mt19937_64 random_;
  Sketch g_;
  std::vector<ValueId> values_;
};

TEST_CASE("random graphs of kernels, views and elementwise operators") {
  check_property(120, [] {
    const auto seed = *rc::gen::noShrink(rc::gen::resize(100, rc::gen::arbitrary<uint64_t>()));
    RC_ASSERT(disagreement(GraphGrower(seed).grow(*rc::gen::inRange(4, 30)), {}, 1e-3) == "");
  });
}

}  // namespace
}  // namespace satura::testing
