// Rules that remove work, and the cases in which each of them would be wrong.

#include <doctest/doctest.h>
#include <fmt/format.h>

#include "engine/ir/positionwise.hpp"
#include "tests/rules/sketch.hpp"

namespace satura::testing {
namespace {

// The share of the arithmetic that is left, after a check that the result is the same.
double share_left(const std::string& text) {
  const Graph graph = sketch(text);
  const Optimized result = optimize(graph, {.cost_model = flops_model()});
  CHECK(result.run.stop_reason == StopReason::Saturated);
  check_equivalent(graph, result.graph);
  return result.cost_after / result.cost_before;
}

void check_saves(double most, const std::string& text) {
  INFO(text);
  CHECK(share_left(text) <= most);
}

void check_stays(const std::string& text) {
  INFO(text);
  CHECK(share_left(text) == doctest::Approx(1));
}

const std::string kBlock = R"(
  (const up [16 32]) (const down [32 16]) (positive s [16])
  (let y (Add x (MatMul (Gelu (MatMul (LayerNormalization x s) up)) down))))";
const std::string kImage = "(input x [1 4 16 16]) (const w [8 4 3 3]) (const b [8]) (const p [8 4 1 1])";

TEST_CASE("a selection moves up through a block") {
  check_saves(0.05, "(input x [2 32 16])" + kBlock + "(output (Slice y [31] [32] [1]))");
  check_saves(0.05, "(input x [2 32 16])" + kBlock + "(output (Gather y 0 :axis 1))");
  check_saves(0.15, "(input x [2 32 16])" + kBlock + "(output (Gather y [5 -1 5] :axis 1))");
  check_saves(0.3, "(input x [2 32 16])" + kBlock + "(output (Slice y [0 0] [1 32] [0 1] [1 2]))");
}

TEST_CASE("a selection moves up along a symbolic dimension") {
  check_saves(0.05, "(input x [batch length 16])" + kBlock + "(output (Gather y -1 :axis 1))");
  check_saves(0.05, "(input x [1 length 16])" + kBlock + "(output (Slice y [-1] [9223372036854775807] [1]))");
}

TEST_CASE("a selection moves up through rows that were flattened") {
  check_saves(0.05, R"((input x [batch length 16]) (const w [16 16]) (const b [16])
    (let rows (Tanh (Gemm (Reshape x [-1 16]) w b)))
    (output (Gather (Add x (Reshape rows (Shape x))) -1 :axis 1)))");
}

TEST_CASE("a selection moves up a chain that is longer than the usual limit of iterations") {
  std::string chain = "x";
  for (int i = 0; i < 60; ++i) chain = fmt::format("(Tanh (MatMul {} w))", chain);
  check_saves(0.2, "(input x [8 4]) (const w [4 4]) (output (Slice " + chain + " [0] [1] [0]))");
}

TEST_CASE("one query needs all keys, and one row of a mask") {
  const std::string heads = "(input q [1 2 32 8]) (input k [1 2 32 8]) (input v [1 2 32 8]) (const m [32 32])";
  check_saves(0.1, heads + "(output (Slice (Attention q k v m) [3] [4] [2]))");
  check_saves(0.1, heads + "(output (Slice (Attention q k v :is_causal 1) [3] [4] [2]))");
}

TEST_CASE("a range of heads is a range of columns, unless it cuts a head") {
  const std::string heads = "(input x [8 16]) (const w [16 16]) (let h (Tanh (MatMul x w)))";
  check_saves(0.3, heads + "(output (Slice (Reshape h [8 4 4]) [1] [2] [1]))");
  check_stays(heads + "(output (Slice (Reshape h [128]) [3] [21] [0]))");
}

TEST_CASE("no selection passes the axis of a Softmax or of a normalization") {
  const std::string rows = "(input x [8 16]) (const w [16 16]) (positive s [16]) (let h (MatMul x w))";
  check_stays(rows + "(output (Slice (Softmax h :axis 1) [0] [2] [1]))");
  check_stays(rows + "(output (Slice (LayerNormalization h s) [0] [2] [1]))");
  check_stays(rows + "(output (Slice (CumSum h 0) [6] [8] [0]))");
  check_saves(0.3, rows + "(output (Slice (Softmax h :axis 1) [0] [2] [0]))");
}

TEST_CASE("no selection passes a value that depends on its position") {
  CHECK(share_left("(input x [8 8]) (output (Slice (Trilu (Tanh x)) [4] [6] [0]))") <= 1);
}

TEST_CASE("a crop keeps its padding only at the border") {
  for (const std::string range : {"[0] [3]", "[6] [9]", "[13] [16]"}) {
    check_saves(0.25, kImage + fmt::format("(output (Slice (Conv x w b :pads [1 1 1 1]) {} [2]))", range));
    check_saves(
        0.25,
        kImage + fmt::format("(output (Slice (AveragePool x :kernel_shape [3 3] :pads [1 1 1 1]) {} [3]))", range));
  }
  check_saves(0.55, kImage + "(output (Slice (Conv x w b :pads [2 2 2 2] :dilations [2 2]) [1] [16] [2] [2]))");
}

TEST_CASE("no window gets an image that is empty, or may be") {
  const std::string filters = "(const p [8 4 1 1])";
  check_stays("(input x [2 4 6 6])" + filters + "(output (Slice (Conv x p) [3] [3] [2]))");
  check_stays("(input x [1 4 height 6])" + filters + "(output (Slice (Conv x p) [2] [5] [2]))");
  check_saves(0.1, "(input x [1 4 height 6])" + filters + "(output (Slice (Conv x p) [0] [3] [2]))");
}

TEST_CASE("no selection passes an Expand and leaves its symbolic target") {
  for (const std::string selection : {"(Slice wide [0] [4] [1])", "(Gather wide [3 1] :axis 1)"}) {
    const Graph graph = sketch("(input x [1 8]) (input y [batch length]) (let wide (Expand (Tanh x) (Shape y)))" +
                               ("(output " + selection + ")"));
    const Feeds feeds = {{"x", Tensor::filled(DType::Float32, {1, 8}, 0.5)}, {"y", Tensor(DType::Float32, {3, 8})}};
    CHECK(discrepancy(interpret(optimize(graph).graph, feeds), interpret(graph, feeds)).same_bits);
  }
}

TEST_CASE("a range of channels takes whole groups") {
  const std::string grouped = "(input x [1 8 8 8]) (const w [8 2 3 3]) (const b [8]) (let y (Conv x w b :group 4))";
  check_saves(0.3, grouped + "(output (Slice y [2] [4] [1]))");
  check_stays(grouped + "(output (Slice y [1] [3] [1]))");
}

TEST_CASE("a value that is needed whole is not also computed in part") {
  const Graph graph = sketch("(input x [8 16]) (let y (Tanh (Exp x))) (output (Slice y [0] [1] [0])) (output (Sin y))");
  for (const RuleReport& rule : optimize(graph).run.rule_totals()) CHECK_MESSAGE(rule.merges == 0, rule.name);
}

std::optional<Shape> axes_under(const OperatorSet& known, std::string_view op, const Shape& shape, size_t axis) {
  const Info operand{{DType::Float32, shape}};
  const std::array operands = {&operand};
  const Resolved use = resolve(known[op], {}, operands);
  return operand_axes(known[op], use.attributes, operands, use.results[0].type.shape.value(), axis);
}

TEST_CASE("a declared operator acts on each position where its body does") {
  RuleSet rules;
  rules.add(R"(
    operator (Centre ?x) no-open = (Sub ?x (ReduceMean ?x [1]))
    operator (Gram ?x) no-open = (MatMul ?x (Transpose ?x))
    operator (Share ?x) no-open = (Div (Centre ?x) (dim ?x 0))
    operator (Ramp ?x) no-open = (Add ?x (Cast (Unsqueeze (Range 0 (dim ?x 0) 1) [1]) :to float32)))");
  const OperatorSet& known = rules.operators();
  CHECK(axes_under(known, "Centre", {4, 6}, 0) == Shape{0});
  CHECK(!axes_under(known, "Centre", {4, 6}, 1));
  CHECK(!axes_under(known, "Gram", {4, 6}, 0));
  CHECK(!axes_under(known, "Share", {4, 6}, 0));
  CHECK(!axes_under(known, "Ramp", {4, 6}, 0));
  CHECK(axes_under(known, "Ramp", {4, 6}, 1) == Shape{1});
  // Its scale is taken from the whole tensor.
  CHECK(!axes_under(known, "DynamicQuantizeLinear", {4, 6}, 0));
}

TEST_CASE("a mean comes before a 1x1 convolution, unless it counts padding") {
  check_saves(0.3, kImage + "(output (AveragePool (Conv x p b) :kernel_shape [2 2] :strides [2 2]))");
  check_saves(0.1, kImage + "(output (GlobalAveragePool (Conv x p b)))");
  CHECK(share_left(kImage + R"((output (AveragePool (Conv x p b) :kernel_shape [3 3] :strides [2 2] :pads [1 1 1 1]
                                                   :count_include_pad 1)))") <= 1);
  check_stays(kImage + "(output (MaxPool (Conv x p b) :kernel_shape [2 2] :strides [2 2]))");
}

TEST_CASE("a 1x1 convolution comes before an enlargement") {
  check_saves(0.3, R"((input x [1 16 4 4]) (const p [2 16 1 1]) (const b [2])
    (output (Conv (Resize x (tensor [0] []) (tensor [4] [1 1 2 2]) :mode "linear") p b)))");
}

TEST_CASE("copies are multiplied once") {
  check_saves(0.3, R"((input u [1 28]) (input x [32 4]) (const w [32 8])
    (output (MatMul (Concat (Expand u [32 28]) x :axis 1) w)))");
  for (const std::string sizes :
       {"(input q [1 6 1 8]) (input v [1 2 1 8 64])", "(input q [1 6 1 8]) (input v [1 2 1 8 t])",
        "(input q [1 6 n 8]) (input v [1 2 1 8 t])"}) {
    const Graph graph = sketch(sizes + "(output (MatMul q (Reshape (Expand v [1 2 3 1 1]) [1 6 8 -1])))");
    const Graph optimized = optimize(graph, {.cost_model = memory_model()}).graph;
    INFO(sizes);
    CHECK(operators_of(optimized).find("Expand") == std::string::npos);
    check_equivalent(graph, optimized);
  }
}

TEST_CASE("a product is folded into a small table, and a one-hot product is a lookup") {
  const auto left = [](const std::string& text, const Shape& ids) {
    const Graph graph = sketch("(input ids [6] int64) (const table [5 64]) (const w [64 64])" + text);
    const Graph optimized = optimize(graph).graph;
    CHECK(verify(graph, optimized, MathLevel::Real, {{"ids", Tensor::ints(ids)}}).agrees);
    return operators_of(optimized);
  };
  CHECK(left("(output (MatMul (Gather table ids) w))", {0, 4, -1, 2, 2, -5}) == "Gather");
  const std::string hot = "(output (MatMul (OneHot ids [64] (tensor [2] [0 1])) w))";
  CHECK(left(hot, {0, 63, -1, 64, -64, -65}).find("MatMul") == std::string::npos);
}

TEST_CASE("an extreme stays in its place under a function that rises and does not level off") {
  const auto left = [](const std::string& term) {
    return operators_of(optimize(sketch("(input x [8 16]) (output " + term + ")")).graph);
  };
  CHECK(left("(ArgMax (Softmax (Mul x 0.5) :axis 1) :axis 1)") == "ArgMax");
  CHECK(left("(ArgMax (Softmax x :axis 0) :axis 1)") == "ArgMax Softmax");
  CHECK(left("(ArgMax (Mul x -2) :axis 1)") == "ArgMax Mul");
  CHECK(left("(ArgMax (Sigmoid x) :axis 1)") == "ArgMax Sigmoid");
  CHECK(left("(ArgMax (Relu x) :axis 1)") == "ArgMax Relu");
}

TEST_CASE("an Einsum is multiplied in the best order") {
  check_saves(0.1, R"((input a [32 32]) (input v [32 1]) (input b [32 32])
    (output (Einsum a v b :equation "ij,kl,jk->il")))");
}

}  // namespace
}  // namespace satura::testing
