#include "engine/facts/tensor_egraph.hpp"

#include "engine/ir/error.hpp"
#include "engine/ir/interpreter.hpp"
#include "tests/support/property.hpp"

namespace satura {
namespace {

// x and y of four floats, their product, and the product's Exp.
struct ProductFixture {
  ProductFixture() {
    Graph graph;
    const ValueId first = graph.add_input("x", {DType::Float32, Shape{4}});
    const ValueId second = graph.add_input("y", {DType::Float32, Shape{kUnknownDim}});
    const ValueId both = graph.add("Mul", {first, second});
    graph.add_output("out", graph.add("Exp", {both}));
    tensors = std::make_unique<TensorEGraph>(std::make_shared<const Graph>(graph), MathLevel::Exact);
    x = tensors->class_of(first);
    y = tensors->class_of(second);
    product = tensors->class_of(both);
  }

  Term apply(std::string_view op, std::vector<Term> operands) const {
    return tensors->draft(operator_named(op), {}, std::move(operands));
  }
  ClassId filled(float value) const { return tensors->add(tensors->draft_splat(Tensor::scalar(value), {4})); }

  std::unique_ptr<TensorEGraph> tensors;
  ClassId x;
  ClassId y;
  ClassId product;
};

TEST_CASE_FIXTURE(ProductFixture, "a class that becomes constant folds its readers") {
  tensors->egraph().merge(product, filled(0));
  tensors->egraph().rebuild();
  const Graph graph = tensors->to_graph(tensors->first_choice());
  CHECK(graph.nodes().empty());
  CHECK(graph.inputs().size() == 2);
  CHECK(graph[graph.outputs()[0].value].info.value == Tensor::filled(DType::Float32, {4}, 1));
}

TEST_CASE_FIXTURE(ProductFixture, "a large class knows the terms that it holds") {
  std::vector<Term> towers = {apply("Sin", {{x}})};
  for (int i = 0; i < 100; ++i) towers.push_back(apply("Sin", {{tensors->add(towers.back())}}));
  for (const Term& tower : towers) tensors->egraph().merge(product, tensors->add(apply("Cos", {tower})));
  const ClassId far = tensors->add(apply("Add", {{x}, {filled(2)}}));
  tensors->egraph().merge(product, far);
  tensors->egraph().rebuild();
  for (const Term& tower : towers) {
    CHECK(tensors->holds_like(product, apply("Cos", {tower})));
    CHECK_FALSE(tensors->holds_like(product, apply("Tan", {tower})));
    CHECK_FALSE(tensors->holds_like(product, apply("Sin", {tower})));
  }
  CHECK(tensors->holds_like(product, apply("Mul", {{y}, {x}})));
  CHECK(tensors->holds_like(product, apply("Add", {{x}, {filled(3)}})));
}

TEST_CASE_FIXTURE(ProductFixture, "constants are pooled by their bits") {
  CHECK(filled(NAN) == filled(NAN));
  CHECK(filled(0.0F) != filled(-0.0F));
  CHECK_THROWS_AS(tensors->egraph().merge(filled(0.0F), filled(-0.0F)), Error);
}

TEST_CASE_FIXTURE(ProductFixture, "an unknown dimension equals itself, and a merge may tell its size") {
  const ClassId negated = tensors->add(apply("Neg", {{y}}));
  CHECK(same_shape(*tensors->facts(y).type().shape, *tensors->facts(negated).type().shape));
  tensors->egraph().merge(x, y);
  tensors->egraph().rebuild();
  CHECK(tensors->facts(negated).type().shape == Shape{4});
}

TEST_CASE_FIXTURE(ProductFixture, "a large constant stays an expression, and a large splat stays small") {
  Tensor weights(DType::Float32, {100, 100});
  weights.mutable_values<float>()[7] = -3;
  const Term scaled = apply("Mul", {TensorEGraph::draft(weights), TensorEGraph::draft(Tensor::scalar(2.0F))});
  CHECK(tensors->facts(scaled).is_constant());
  CHECK_FALSE(tensors->facts(scaled).info.value);
  CHECK(tensors->facts(scaled).range.largest() == 6);
  const Term ones = apply("Exp", {tensors->draft_splat(Tensor::scalar(0.0F), {1000, 1000})});
  CHECK(ones.draft->op->name == "Expand");
  CHECK(tensors->facts(ones).splat == Tensor::scalar(1.0F));
}

TEST_CASE("a range holds every element of a constant expression") {
  testing::check_property(300, [] {
    const auto draw = [] {
      std::vector<float> values(81);
      const int shift = *rc::gen::inRange(-60, 60);
      for (float& value : values) value = static_cast<float>(*rc::gen::inRange(-50, 50) + shift) / 7;
      return Tensor::of({9, 9}, values);
    };
    const Operator& op =
        operator_named(*rc::gen::element<std::string>("Add", "Sub", "Mul", "Div", "MatMul", "Max", "Min", "Neg", "Abs",
                                                      "Relu", "Sqrt", "Reciprocal", "ReduceSum", "Exp"));
    std::vector<Tensor> operands = {draw()};
    if (op.min_operands > 1 || op.commutative) operands.push_back(draw());
    std::vector<Term> terms(operands.size());
    std::transform(operands.begin(), operands.end(), terms.begin(),
                   [](const Tensor& t) { return TensorEGraph::draft(t); });
    const Range range = TensorEGraph(std::make_shared<const Graph>()).draft(op, {}, terms).draft->facts.range;
    const Tensor result = evaluate(op, {}, operands)[0];
    for (const float value : result.values<float>()) {
      const float slack = std::isfinite(value) ? 1e-5F * std::abs(value) : 0;
      if (std::isnan(value)) {
        RC_ASSERT(range.nan);
        continue;
      }
      RC_ASSERT(value + slack >= range.lowest);
      RC_ASSERT(value - slack <= range.highest);
      RC_ASSERT(value == 0 || std::abs(value) + slack >= range.smallest);
    }
  });
}

TEST_CASE("side effects stay apart and in order, and a deep chain needs no deep stack") {
  Graph graph;
  ValueId last = graph.add_input("x", {DType::Float32, Shape{2}});
  for (const std::string label : {"b", "a", "a"}) graph.add("Print", {last}, {{"label", label}});
  for (int i = 0; i < 200'000; ++i) last = graph.add("Sin", {last});
  graph.add_output("y", last);
  const TensorEGraph tensors(std::make_shared<const Graph>(graph));
  const Graph copy = tensors.to_graph(tensors.first_choice());
  REQUIRE(copy.nodes().size() == graph.nodes().size());
  for (size_t i = 0; i < 3; ++i) CHECK(copy.nodes()[i].attributes == graph.nodes()[i].attributes);
}

}  // namespace
}  // namespace satura
