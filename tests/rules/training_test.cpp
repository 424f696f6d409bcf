#include <doctest/doctest.h>
#include <fmt/format.h>

#include <cmath>

#include "rules/gradient.hpp"
#include "tests/rules/scalar_graph.hpp"

namespace satura::testing {
namespace {

double loss_of(const Graph& graph, const Feeds& feeds) { return interpret(graph, feeds)[0].number(0); }

// The compiled gradients, optimized or not, against central differences of the graph as given.
void check_gradients(const Graph& graph) {
  const Feeds inputs = sample_feeds(graph, 5);
  std::vector<float> expected;
  for (const ValueId id : graph.parameters()) {
    for (int64_t i = 0; i < graph[id].initial.size(); ++i) {
      constexpr float kStep = 4e-3F;
      const auto nudged = [&](float step) {
        Feeds feeds = inputs;
        (feeds[graph[id].name] = graph[id].initial.clone()).mutable_values<float>()[i] += step;
        return loss_of(graph, feeds);
      };
      expected.push_back(static_cast<float>((nudged(kStep) - nudged(-kStep)) / (2 * kStep)));
    }
  }
  const Tensor want = Tensor::of({std::ssize(expected)}, expected);
  for (const bool optimized : {true, false}) {
    const Program program(graph, {.optimize = optimized, .gradients = true, .threads = 1});
    Call call(program);
    call.set_inputs(inputs);
    call.run();
    const Tensor got = call.declared_gradients();
    CHECK(call.outputs()[0].number(0) == doctest::Approx(loss_of(graph, inputs)).epsilon(1e-4));
    CHECK(discrepancy({&got, 1}, {&want, 1}).relative < 1e-2);
  }
}

TEST_CASE("gradients of tensor graphs") {
  check_gradients(sketch(R"((input x [3 4]) (parameter w [5 4]) (parameter b [5]) (parameter g [5]) (input t [3 5])
      (output (ReduceMean (Mul t (LogSoftmax (LayerNormalization (Gelu (Gemm x w b :transB 1)) g b))) :keepdims 0)))"));
  check_gradients(sketch(R"((parameter table [4 3]) (parameter unused [2]) (input i [5] int64)
      (let rows (Transpose (Gather table i)))
      (output (ReduceSumSquare (Concat (Softmax rows :axis 0) (Slice table [1] [4] [0]) :axis 1) :keepdims 0)))"));
}

TEST_CASE("gradients of convolutions, pools and Resize") {
  const std::string image = "(parameter x [2 4 7 6]) (parameter w [6 2 3 2]) (parameter b [6]) (parameter t [4 3 3 3])";
  for (const std::string term : {
           "(Conv x w b :group 2 :strides [2 1] :dilations [1 2] :pads [1 0 2 1])",
           "(ConvTranspose x t b :group 2 :strides [2 3] :pads [1 0 1 2] :output_padding [1 0])",
           "(AveragePool x :kernel_shape [3 3] :strides [2 2] :pads [1 1 1 1] :ceil_mode 1)",
           "(AveragePool x :kernel_shape [2 3] :pads [1 1 0 1] :count_include_pad 1)",
           R"((MaxPool (Add (Mul x 0.1) (Reshape (CumSum (Expand (tensor [] [1]) [42]) 0) [7 6]))
                       :kernel_shape [3 3] :pads [1 1 1 1]))",
           "(Resize x (tensor [0] []) (tensor [4] [1 1 2 1.5]) :mode \"linear\")",
       }) {
    INFO(term);
    check_gradients(sketch(fmt::format("{}(output (ReduceSum (Sin {}) :keepdims 0))", image, term)));
  }
}

TEST_CASE("a small convolutional network learns") {
  const Graph graph =
      sketch(R"((input x [4 1 8 8]) (input t [4 2]) (parameter w [4 1 3 3]) (parameter b [4]) (parameter v [64 2])
      (let h (MaxPool (Tanh (Conv x w b :pads [1 1 1 1])) :kernel_shape [2 2] :strides [2 2]))
      (output (ReduceMean (Pow (Sub (MatMul (Mul (Flatten h) 0.2) v) t) 2) :keepdims 0)))");
  Program program(graph, {.gradients = true, .threads = 1});
  Call call(program);
  call.set_inputs(sample_feeds(graph, 5));
  call.run();
  const double first = call.outputs()[0].number(0);
  for (int step = 0; step < 300; ++step) {
    const std::span<float> values = program.parameter_values();
    for (size_t i = 0; i < values.size(); ++i) values[i] -= 0.1F * call.gradient_values()[i];
    call.run();
  }
  CHECK(call.outputs()[0].number(0) < first / 20);
}

TEST_CASE("a norm of zero and a clip with no room pass no gradient") {
  check_gradients(sketch(R"((parameter w [2 3])
      (output (ReduceSum (ReduceL2 (Mul w (tensor [2 1] [1 0])) [1]) :keepdims 0)))"));
  Graph graph;
  const ValueId bound = graph.add_constant(Tensor::scalar(1.0F));
  const ValueId w = graph.add_parameter("w", Tensor::scalar(1.0F));
  graph.add_output("loss", graph.add("Add", {graph.add("Clip", {w, bound, bound}), w}));
  check_gradients(graph);
}

TEST_CASE("a parameter that stands in several Arrays gets the sum of their gradients") {
  ScalarGraph g(true, true);
  const auto layer = g.layer(4, 5);
  ScalarGraph::Vector terms;
  for (const auto& x : g.input("x", 3, 4)) {
    for (const ValueId y : g.through(layer, x, "Tanh")) terms.push_back(g.apply("Pow", y, g.number(2)));
  }
  const ScalarGraph::Vector all(g.graph.parameters().begin(), g.graph.parameters().end());
  check_gradients(
      g.finish(g.apply("Add", g.apply("Sqrt", g.sum(terms)), g.apply("Sqrt", g.sum(g.products(all, all))))));
}

TEST_CASE("gradients pass through Split and Print") {
  Graph graph;
  const ValueId w = graph.add_parameter("w", Tensor::of<float>({2}, {3, 5}));
  const ValueIds halves = graph.add_node(operator_named("Split"), {w}, {{"num_outputs", int64_t{2}}}, 2);
  graph.add_output("loss", graph.add("Mul", {graph.add("Print", {halves[0]}), halves[1]}));
  CHECK(interpret(with_gradients(graph, RuleSet::library()), {})[1] == Tensor::of<float>({2}, {5, 3}));
}

TEST_CASE("a parameter that starts at zero or one is not folded") {
  Graph graph;
  const ValueId x = graph.add_input("x", {DType::Float32, Shape{}});
  const ValueId scaled = graph.add("Mul", {x, graph.add_parameter("scale", Tensor::scalar(1.0F))});
  graph.add_output("y", graph.add("Add", {scaled, graph.add_parameter("bias", Tensor::scalar(0.0F))}));
  Program program(graph);
  program.values(program.parameter("scale"))[0] = 3;
  program.values(program.parameter("bias"))[0] = 4;
  CHECK(program({{"x", Tensor::scalar(2.0F)}})[0].number(0) == 10);
  CHECK_THROWS_WITH_AS(program.parameter("bais"), R"(the graph has no parameter "bais"; did you mean "bias"?)", Error);
}

TEST_CASE("an operator with no derivative is named, unless no gradient passes through it") {
  const std::string declared = "(input x [1 1 4 4]) (parameter w [1 1 4 4]) ";
  const Graph blocked = sketch(declared + "(output (ReduceSum (CumProd (Mul x w) 3)))");
  CHECK_THROWS_WITH_AS(with_gradients(blocked, RuleSet::library()),
                       "CumProd has no derivative; a rule file can add one", Error);
  check_gradients(sketch(declared + "(output (ReduceSum (Mul (CumProd x 3) w)))"));
  check_gradients(sketch(declared + "(output (ReduceSum (Swish (LRN (Mul x w) :size 1))))"));
  CHECK_THROWS_AS(with_gradients(sketch(declared + "(output (Mul x w))"), RuleSet::library()), Error);
}

TEST_CASE("a user's derivative overrides the library's") {
  CompileOptions options{.gradients = true};
  options.optimization.rules.add("straight-through derivative: (Round ?x) => ?dy");
  const Program program(sketch("(parameter w []) (output (Mul (Round w) 3))"), options);
  Call call(program);
  call.run();
  CHECK(call.gradient(program.parameter("w"))[0] == 3);
}

TEST_CASE("a scalar classifier learns to tell a ring from its centre") {
  constexpr Dim kSamples = 64;
  ScalarGraph g(true);
  const auto hidden = g.layer(2, 16);
  const auto last = g.layer(16, 1);
  const auto samples = g.input("x", kSamples, 2);
  const auto labels = g.input("label", kSamples);
  ScalarGraph::Vector scores;
  ScalarGraph::Vector losses;
  for (Dim s = 0; s < kSamples; ++s) {
    scores.push_back(g.through(last, g.through(hidden, samples[s], "Tanh"))[0]);
    losses.push_back(g.apply("Relu", g.minus(g.number(1), g.apply("Mul", labels[s], scores.back()))));
  }
  g.graph.add_output("loss", g.over(g.sum(losses), g.number(kSamples)));
  Program program(g.finish(g.array(scores)), {.gradients = true, .threads = 1});

  std::vector<float> points;
  std::vector<float> signs;
  for (int s = 0; s < kSamples; ++s) {
    const float radius = s % 2 == 0 ? 0.5F : 2.0F;
    points.insert(points.end(), {radius * std::cos(static_cast<float>(s)), radius * std::sin(static_cast<float>(s))});
    signs.push_back(s % 2 == 0 ? -1 : 1);
  }
  Call call(program);
  call.set_inputs({{"x", Tensor::of({kSamples, 2}, points)}, {"label", Tensor::of({kSamples}, signs)}});
  call.run();
  const double first_loss = call.outputs()[0].number(0);
  for (int step = 0; step < 1500; ++step) {
    const auto values = program.parameter_values();
    for (size_t i = 0; i < values.size(); ++i) values[i] -= 0.3F * call.gradient_values()[i];
    call.run();
  }
  int right = 0;
  for (int s = 0; s < kSamples; ++s) right += call.outputs()[1].number(s) * signs[s] > 0 ? 1 : 0;
  CHECK(call.outputs()[0].number(0) < 0.1 * first_loss);
  CHECK(right >= kSamples - 1);
}

}  // namespace
}  // namespace satura::testing
