#include <doctest/doctest.h>

#include <cmath>

#define main train_main
#include "docs/examples/train.cpp"
#undef main

namespace satura {
namespace {

Graph example_graph(const std::string& name) {
  return load_graph(SATURA_SOURCE_DIR "/docs/examples/" + name + ".json");
}

TEST_CASE("the manual's training example finds its line") {
  CHECK(line::fitted_slope() == doctest::Approx(2).epsilon(1e-3));
}

TEST_CASE("a saturation can be stepped, and extracted at any point") {
  const auto saturation = std::make_shared<Saturation>(example_graph("conv_block"), Options());
  double cost = HUGE_VAL;
  for (bool more = true; more;) {
    CHECK(saturation->report().stop_reason == StopReason::Running);
    more = saturation->step();
    const Optimized result = extract_best(saturation, *nodes_model(), Extractor::Search);
    CHECK(result.cost_after <= cost);
    cost = result.cost_after;
  }
  CHECK(cost == 2);
  CHECK(saturation->report().stop_reason == StopReason::Saturated);
}

TEST_CASE("an interrupted run still gives a valid graph") {
  const Graph graph = example_graph("scalar_dot");
  const Optimized result = optimize(graph, {.interrupted = [] { return true; }});
  CHECK(result.run.stop_reason == StopReason::Interrupted);
  CHECK(verify(graph, result.graph, MathLevel::Real).agrees);
}

TEST_CASE("the same input gives the same bytes, with any number of threads") {
  const Graph graph = example_graph("conv_block");
  CHECK(to_onnx_bytes(optimize(graph).graph) == to_onnx_bytes(optimize(graph, {.threads = 2}).graph));
}

TEST_CASE("a call checks its inputs") {
  const Program program(example_graph("scalar_dot"));
  const Tensor ones = Tensor::filled(DType::Float64, {16}, 1);
  CHECK(program({{"a", ones}, {"b", ones}})[0].number(0) == 16);
  CHECK_THROWS_WITH_AS(program({{"a", ones}}), R"(no value was given for the input "b", float32[16])", Error);
  CHECK_THROWS_AS(program({{"a", ones}, {"b", ones}, {"c", ones}}), Error);
  CHECK_THROWS_AS(program({{"a", ones}, {"b", ones.reshaped({4, 4})}}), Error);
  CHECK_THROWS_AS(converted_input(Tensor::scalar(1e300), DType::Float32, "x"), Error);
  CHECK(converted_input(Tensor::scalar(HUGE_VAL), DType::Float32, "x") == Tensor::scalar(HUGE_VALF));
  CHECK_THROWS_AS(converted_input(Tensor::scalar(0.5F), DType::Int64, "ids"), Error);
}

TEST_CASE("verification looks on both sides of an opaque node") {
  Graph graph;
  const Type type{DType::Float32, Shape{8}};
  const auto vendor = std::make_shared<const Opaque>(Opaque{.op_type = "Vendor", .result_types = {type}});
  const ValueId inner = graph.add_opaque(vendor, {graph.add("Sin", {graph.add_input("x", type)})})[0];
  graph.add_output("y", graph.add("Cos", {inner}));
  const auto agrees = [&](const char* rule) {
    return verify(graph, optimize(graph, {.rules = RuleSet().add(rule)}).graph, MathLevel::Real).agrees;
  };
  CHECK(agrees(""));
  CHECK_FALSE(agrees("wrong: (Sin ?x) => ?x"));
  CHECK_FALSE(agrees("wrong: (Cos ?x) => ?x"));
}

TEST_CASE("verification excuses a lost NaN only above the exact level") {
  Graph before;
  const ValueId x = before.add_input("x", {DType::Float32, Shape{32}});
  Graph after = before;
  before.add_output("y", before.add("Exp", {before.add("Log", {x})}));
  Graph wrong = after;
  after.add_output("y", x);
  wrong.add_output("y", wrong.add("Neg", {x}));
  CHECK(verify(before, after, MathLevel::Real).agrees);
  CHECK_FALSE(verify(before, after, MathLevel::Exact).agrees);
  CHECK_FALSE(verify(before, wrong, MathLevel::Real).agrees);
}

}  // namespace
}  // namespace satura
