// What follows from a user's declaration.

#include <doctest/doctest.h>

#include "frontends/satura.hpp"
#include "rules/check/check.hpp"

namespace satura {
namespace {

const char* const kDevice = R"(
operator (Fma ?a ?b ?c) in our.device = (Add (Mul ?a ?b) ?c)
operator (Gate ?x :beta 1.0) in our.device = (Mul ?x (Sigmoid (Mul ?x ?beta)))
operator (Dense ?x ?w [?b]) in our.device = (Relu (if (given ?b) (Add (MatMul ?x ?w) ?b) (MatMul ?x ?w)))
operator (Centered ?x :axis -1) in our.device = (Sub ?x (ReduceMean ?x (iota ?axis (rank ?x))))
    normal ?axis (remainder ?axis (rank ?x))
operator (Halves ?x) in our.device = (Split ?x :results 2)...
)";

Graph graph_with(const std::string& nodes, const OperatorSet& operators = {}) {
  return parse_json_graph(R"({"inputs": [{"name": "x", "shape": [4, 4]}, {"name": "w", "shape": [4, 4]}],
                              "outputs": ["y"], "nodes": [)" +
                              nodes + "]}",
                          {}, operators);
}

Options for_device(const std::string& table = R"({"default": 10, "Fma": 1, "Gate": 1, "Dense": 1, "Centered": 1})") {
  Options options;
  options.rules.add(kDevice);
  options.cost_model = parse_cost_model(table, "device", options.rules.operators());
  return options;
}

std::string operators_in(const Graph& graph) {
  std::string text;
  for (const Node& node : graph.nodes()) text += (text.empty() ? "" : " ") + std::string(node.op_name());
  return text;
}

// Returns the optimized graph, which agrees with the input also after it is saved in either format.
Graph mapped(const Graph& graph, const Options& options = for_device()) {
  Graph result = optimize(graph, options).graph;
  for (const Graph& form : {result, parse_json_graph(to_json_text(result)), parse_onnx(to_onnx_bytes(result))}) {
    const Feeds feeds = sample_feeds(graph, 1);
    CHECK(discrepancy(Program(form)(feeds), interpret(graph, feeds)).relative < 1e-5);
  }
  return result;
}

std::string refusal_of(const std::string& text) {
  try {
    RuleSet().add(text, "own.rules");
  } catch (const Error& error) {
    return error.what();
  }
  return "";
}

TEST_CASE("a body is found, with the attributes that its constants show") {
  const Graph gate = mapped(graph_with(R"({"name": "a", "op": "Mul", "inputs": [1.5, "x"]},
    {"name": "s", "op": "Sigmoid", "inputs": ["a"]}, {"name": "y", "op": "Mul", "inputs": ["s", "x"]})"));
  REQUIRE(operators_in(gate) == "Gate");
  CHECK(gate.nodes()[0].attributes.real("beta") == 1.5F);
  CHECK(operators_in(mapped(graph_with(
            R"({"name": "s", "op": "Sigmoid", "inputs": ["x"]}, {"name": "y", "op": "Mul", "inputs": ["s", "x"]})"))) ==
        "Gate");
}

TEST_CASE("a body that computes its axes is found only with axes that it can have") {
  const auto centering = [](const std::string& axes) {
    return graph_with(R"({"name": "a", "op": "Constant", "attrs": {"value_ints": )" + axes + R"(}},
      {"name": "m", "op": "ReduceMean", "inputs": ["x", "a"]}, {"name": "y", "op": "Sub", "inputs": ["x", "m"]})");
  };
  CHECK(mapped(centering("[0, 1]")).nodes()[0].attributes.integer("axis") == 0);
  CHECK(operators_in(mapped(centering("[1]"))) == "Centered");
  CHECK(operators_in(mapped(centering("[0]"))) == "ReduceMean Sub");
}

TEST_CASE("a body is found with and without an optional operand, and through the library's rules") {
  CHECK(operators_in(mapped(graph_with(
            R"({"name": "p", "op": "MatMul", "inputs": ["x", "w"]}, {"name": "y", "op": "Relu", "inputs": ["p"]})"))) ==
        "Dense");
  CHECK(
      operators_in(mapped(graph_with(
          R"({"name": "p", "op": "Gemm", "inputs": ["x", "w", "x"]}, {"name": "y", "op": "Relu", "inputs": ["p"]})"))) ==
      "Dense");
}

TEST_CASE("an operator is opened where its parts simplify, and stays without its equation") {
  Options options = for_device();
  const Graph graph = graph_with(R"({"name": "y", "op": "Fma", "inputs": ["x", 1, 0]})", options.rules.operators());
  CHECK(operators_in(mapped(graph, options)) == "");
  options.rules.remove("open-Fma");
  CHECK(operators_in(mapped(graph, options)) == "Fma");
}

TEST_CASE("uses with different bodies get a function each, and an operator may have several results") {
  const Options options = for_device();
  const Graph graph = graph_with(R"({"name": "a", "op": "Gate", "inputs": ["x"], "attrs": {"beta": 2}},
    {"name": "b", "op": "Gate", "inputs": ["a"], "attrs": {"beta": -3}},
    {"outputs": ["p", "q"], "op": "Halves", "inputs": ["b"]}, {"name": "y", "op": "Sub", "inputs": ["p", "q"]})",
                                 options.rules.operators());
  mapped(graph);
  const Graph read = parse_onnx(to_onnx_bytes(graph));
  CHECK(operators_in(read) == "our.device.Gate our.device.Gate:1 our.device.Halves Sub");
  CHECK(verify(graph, parse_json_graph(to_json_text(read)), MathLevel::Exact).agrees);
  CHECK(operators_in(mapped(read, for_device(R"({"default": 1, "Gate": 100})"))).starts_with("Mul Sigmoid Mul"));
}

TEST_CASE("a library operator that is forbidden, or dearer than its body, is written out") {
  const Graph graph = graph_with(R"({"name": "y", "op": "Softmax", "inputs": ["x"]})");
  for (const char* table : {R"({"Softmax": "forbidden"})", R"({"Softmax": 6})"}) {
    CHECK(operators_in(mapped(graph, for_device(table))) == "ReduceMax Sub Exp ReduceSum Div");
  }
  CHECK(operators_in(mapped(graph, for_device(R"({"Softmax": 5})"))) == "Softmax");
}

TEST_CASE("extraction sees what the target's opset lacks") {
  Graph graph = graph_with(R"({"name": "y", "op": "Gelu", "inputs": ["x"]})");
  graph.origin = std::make_shared<const Origin>(Origin{17});
  CHECK(operators_in(optimize(graph).graph) == "Div Erf Add Mul Mul");
  CHECK(operators_in(optimize(graph, {.target = Target::Satura}).graph) == "Gelu");
  CHECK_THROWS_AS(optimize(graph, for_device(R"({"Erf": "forbidden"})")), Error);
}

TEST_CASE("a written-out normalization and attention are recognized") {
  const Options fewest{.cost_model = nodes_model()};
  const Graph norm = graph_with(R"({"name": "a", "op": "Constant", "attrs": {"value_ints": [-1]}},
    {"name": "s", "op": "Pow", "inputs": ["x", 2]}, {"name": "m", "op": "ReduceMean", "inputs": ["s", "a"]},
    {"name": "e", "op": "Add", "inputs": ["m", 0.25]}, {"name": "r", "op": "Sqrt", "inputs": ["e"]},
    {"name": "i", "op": "Div", "inputs": [1, "r"]}, {"name": "n", "op": "Mul", "inputs": ["x", "i"]},
    {"name": "y", "op": "Mul", "inputs": ["w", "n"]})");
  CHECK(operators_in(mapped(norm, fewest)) == "RMSNormalization");
  const Graph attention = graph_with(R"({"name": "a", "op": "Constant", "attrs": {"value_ints": [0, 1]}},
    {"name": "q", "op": "Unsqueeze", "inputs": ["x", "a"]}, {"name": "k", "op": "Unsqueeze", "inputs": ["w", "a"]},
    {"name": "t", "op": "Transpose", "inputs": ["k"], "attrs": {"perm": [0, 1, 3, 2]}},
    {"name": "s", "op": "MatMul", "inputs": ["q", "t"]}, {"name": "d", "op": "Div", "inputs": ["s", 2]},
    {"name": "p", "op": "Softmax", "inputs": ["d"]}, {"name": "y", "op": "MatMul", "inputs": ["p", "k"]})");
  CHECK(operators_in(mapped(attention, fewest)) == "Unsqueeze Unsqueeze Attention");
}

TEST_CASE("the rule checker draws operands that fit a body") {
  RuleSet rules;
  rules.add(kDevice).add(R"(sound: (Relu (Dense ?x ?w ?b)) => (Dense ?x ?w ?b)
                            unsound: (Dense ?x ?w ?b) => (Add (Dense ?x ?w) ?b))");
  const std::vector<RuleCheck> checks = check_rules(rules);
  CHECK(checks[0].verdict == RuleVerdict::Holds);
  CHECK(checks[1].verdict == RuleVerdict::Wrong);
}

TEST_CASE("a bad declaration is refused with its place and cause") {
  CHECK(refusal_of("operator (A ?x) = (B ?x)\noperator (B ?x) = (A ?x)") ==
        R"(own.rules:2:20: the operator "A" is recursive: A uses B uses A)");
  CHECK(refusal_of("operator (relu ?x) = ?x") ==
        R"(own.rules:1:11: "Relu" is a built-in operator; choose another name)");
  CHECK(refusal_of("operator (A ?x) = (Not (Exp ?x))")
            .starts_with("own.rules:1:10: the body of A is ill-typed: Not needs"));
  CHECK(refusal_of("operator (A ?x) = (Neg ?y)").starts_with("own.rules:1:24: ?y"));
  CHECK(refusal_of("operator (A ?x) = ?x\noperator (A ?x) = ?x").starts_with("own.rules:2:11: the operator"));
}

}  // namespace
}  // namespace satura
