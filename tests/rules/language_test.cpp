#include <doctest/doctest.h>

#include "rules/language/application.hpp"
#include "tests/rules/sketch.hpp"

namespace satura::testing {
namespace {

Optimized with_only(const std::string& rules, const std::string& graph) {
  return optimize(sketch(graph), {.rules = RuleSet().add(rules, "own.rules"), .cost_model = nodes_model()});
}

std::string left_by(const std::string& rules, const std::string& graph) {
  return operators_of(with_only(rules, graph).graph);
}

std::string error_in(const std::string& rules, const std::string& graph = "(input x [4]) (output (Tanh x))") {
  try {
    with_only(rules, graph);
  } catch (const Error& error) {
    return error.what();
  }
  return "no error";
}

TEST_CASE("a fault in a rule file is reported with its place") {
  const std::pair<std::string, std::string> faults[] = {
      {"# fine\nbad: (Neg (Neg ?x) => ?x\n", R"(own.rules:2:6: this "(" is never closed)"},
      {"a: (Tahn ?x) => ?x", R"(own.rules:1:5: unknown operator "Tahn"; did you mean "Tanh"?)"},
      {"a: (Neg ?x) => ?y", "own.rules:1:16: ?y is not bound by the left side or an earlier `let`"},
      {"a: (Neg ?x) => x", R"(own.rules:1:16: "x" is no tensor; did you mean the variable ?x?)"},
      {"a: (Neg ?x ?y) => ?x", "own.rules:1:5: Neg takes 1 operand, not 2"},
      {"a: (Softmax ?x :axsi 1) => ?x", R"(own.rules:1:16: Softmax has no attribute "axsi"; did you mean "axis"?)"},
      {"a: (Concat ?x) => ?x", "own.rules:1:5: Concat needs the attribute :axis"},
      {"a exakt: (Neg ?x) => ?x",
       R"(own.rules:1:3: expected a level or ":" after the name "a", but found "exakt"; did you mean "exact"?)"},
      {"a: (Neg ?x) -> ?x", R"(own.rules:1:13: expected "=>" or "<=>", but found "->")"},
      {"a: ?x => (Neg ?x)", "own.rules:1:4: a left side must start with an operator, as in (Neg ?x)"},
      {"a: (Neg ?x) => ?x\na: (Abs ?x) => ?x", R"(own.rules:2:1: the rule "a" is already defined on line 1)"},
      {"a: (Neg ?x) => ?x if (rank ?x ?x)", "own.rules:1:22: `rank` takes 1 argument here, not 2"},
      {"é: (Neg ?x) => ?x let ?x 1", "own.rules:1:23: ?x is bound already"},
      {"define (f ?x) = (f ?x)\na: (Neg ?x) => (f ?x)", "definitions nest past the limit"},
      {"a: " + std::string(100'000, '('), "nested deeper than the limit"},
      {"a: (Tanh ?x) => ?x if (rank 3)", "own.rules:1:23: expected a tensor, but found an integer"},
      {"a: (Tanh ?x) => ?x if (rank ?x)", "own.rules:1:23: expected true or false, but found an integer"},
  };
  for (const auto& fault : faults) {
    const std::string message = error_in(fault.first);
    CHECK_MESSAGE(message.find(fault.second) != std::string::npos, message);
  }
}

TEST_CASE("a rule that changes a type, a shape or a known value is named") {
  for (const auto& [right, change] :
       {std::pair("(Index ?x :index 0)", "shape"), {"(IsNaN ?x)", "type"}, {"0\nwrong-too: (Tanh ?x) => 1", "value"}}) {
    const std::string message = error_in(std::string("wrong: (Tanh ?x) => ") + right);
    CHECK_MESSAGE(message.find("wrong") != std::string::npos, message);
    CHECK_MESSAGE(message.find(std::string("changes the ") + change) != std::string::npos, message);
  }
}

TEST_CASE("a commutative operator matches in either order, and a name in any case") {
  CHECK(left_by("a: (add (neg ?x) ?y) => (Sub ?y ?x)", "(input x [4]) (output (Add (Abs x) (Neg x)))") == "Abs Sub");
}

TEST_CASE("an attribute that a pattern leaves out must have its default") {
  const std::string rule = "a: (Transpose (Transpose ?x)) => ?x";
  CHECK(left_by(rule, "(input x [2 2 2]) (output (Transpose (Transpose x :perm [2 1 0])))").empty());
  CHECK(left_by(rule, "(input x [2 2 2]) (output (Transpose (Transpose x :perm [1 0 2])))") == "Transpose Transpose");
}

TEST_CASE("a literal attribute is compared in normal form") {
  const std::string rule = "a: (Log (Softmax ?x :axis -1)) => (LogSoftmax ?x)";
  CHECK(left_by(rule, "(input x [2 3]) (output (Log (Softmax x :axis 1)))") == "LogSoftmax");
  CHECK(left_by(rule, "(input x [2 3]) (output (Log (Softmax x :axis 0)))") == "Log Softmax");
}

TEST_CASE("a number matches a splat only if that widens nothing") {
  const std::string rule = "a: (Mul ?x 1) => ?x";
  CHECK(left_by(rule, "(input x [2]) (output (Mul x (tensor [2] [1 1])))").empty());
  CHECK(left_by(rule, "(input x [1]) (output (Mul x (tensor [2] [1 1])))") == "Mul");
}

TEST_CASE("a question about a symbolic dimension has no answer, even under `not`") {
  for (const std::string guard : {"(= (dim ?x 0) 1)", "(not (= (dim ?x 0) 1))", "(> (dim ?x 0) 0)"}) {
    CHECK(left_by("a: (Neg (Neg ?x)) => ?x if " + guard, "(input x [n]) (output (Neg (Neg x)))") == "Neg Neg");
  }
}

TEST_CASE("a refusal is counted under the guard that failed") {
  const std::string rule = "a: (Neg (Neg ?x)) => ?x if (float ?x) (= (rank ?x) 2)";
  const RuleReport report = with_only(rule, "(input x [4]) (output (Neg (Neg x)))").run.rule_totals().at(0);
  REQUIRE(report.refused() == 1);
  const size_t reason = std::find(report.refusals.begin(), report.refusals.end(), 1) - report.refusals.begin();
  CHECK(refusal_reasons(RuleSet().add(rule)["a"]).at(reason) == "(= (rank ?x) 2)");
}

TEST_CASE("a shared variable must be the same in every repeat") {
  const std::string rule = "a: (Sum (Mul ?a ?!k)...) => (Mul (Sum ?a...) ?k)";
  const std::string inputs = "(input a [4]) (input b [4]) (input k [4]) ";
  CHECK(left_by(rule, inputs + "(output (Sum (Mul a k) (Mul k b) (Mul k k)))") == "Mul Sum");
  CHECK(left_by(rule, inputs + "(output (Sum (Mul a k) (Mul k b) (Mul a a)))") == "Mul Mul Mul Sum");
}

TEST_CASE("several left sides share their variables") {
  const std::string rule = "a: (Sub ?x ?y), (Sub ?y ?x) => (Neg (Sub ?y ?x))";
  const Optimized paired = with_only(rule, "(input x [4]) (input y [4]) (output (Sub x y)) (output (Sub y x))");
  CHECK(paired.run.rule_totals().at(0).merges == 2);
  CHECK(with_only(rule, "(input x [4]) (input y [4]) (output (Sub x y))").run.rule_totals().empty());
}

TEST_CASE("a rule replaces an earlier one of its name, and can be removed") {
  RuleSet rules = RuleSet::library();
  const size_t count = rules.rules().size();
  CHECK(rules.add("neg-neg: (Neg (Neg ?x)) => (Identity ?x)").rules().size() == count);
  CHECK(rules["neg-neg"].equation == "(Neg (Neg ?x)) => (Identity ?x)");
  CHECK(rules.remove("neg-neg").rules().size() == count - 1);
  CHECK_THROWS_AS(rules.remove("neg-neg"), Error);
}

TEST_CASE("a cycle of scalings breeds no constants") {
  std::string chain = "x";
  for (int i = 0; i < 10; ++i) chain.insert(0, "(Mul ").append(i % 2 == 0 ? " 3)" : " 0.33333334)");
  const Optimized result = optimize(sketch("(input x [8]) (output " + chain + ")"));
  CHECK(result.run.stop_reason == StopReason::Saturated);
  CHECK(result.saturation->tensors().egraph().node_count() < 100);
}

}  // namespace
}  // namespace satura::testing
