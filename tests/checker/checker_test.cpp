#include <doctest/doctest.h>

#include "rules/check/check.hpp"

namespace satura {
namespace {

RuleCheck check_one_rule(const std::string& text, const CheckOptions& options = {}) {
  return check_rules(RuleSet().add(text, "own.rules"), options).at(0);
}

bool mentions(const std::string& text, std::string_view words) { return text.find(words) != std::string::npos; }

// The test "rule_library" runs the full check.
TEST_CASE("every rule of the library passes a light check") {
  for (const RuleCheck& check : check_rules(RuleSet::library(), {.seed = 1, .cases = 20})) {
    CHECK_MESSAGE(check.verdict == RuleVerdict::Holds, check.report);
    CHECK(check.cases > 0);
  }
}

TEST_CASE("the checker passes sound rules with no annotation") {
  for (const std::string rule : {
           "r: (Mul ?x 2) => (Add ?x ?x)",
           "r: (Mul ?a (Add ?b ?c)) <=> (Add (Mul ?a ?b) (Mul ?a ?c))",
           "r: (Add (Add ?a ?b) ?c) => (Add ?a (Add ?b ?c))",
           "r: (Sub (Add ?a ?b) ?b) => ?a if (same-shape ?a self)",
           "r: (Mul (Sub ?a ?b) (Add ?a ?b)) => (Sub (Mul ?a ?a) (Mul ?b ?b))",
           "r: (Div (Div ?a ?b) ?c) => (Div ?a (Mul ?b ?c)) if (float ?a)",
           "r: (Tanh ?x) => (Sub (Mul (Sigmoid (Mul ?x 2)) 2) 1)",
           "r: (Add (Mul (Sin ?x) (Sin ?x)) (Mul (Cos ?x) (Cos ?x))) => 1",
           "r: (Log (Add (Exp ?x) 1)) => (Softplus ?x)",
           "r: (Softmax (Add ?x ?c) :axis ?axis) => (Softmax ?x :axis ?axis) if (scalar ?c)",
           "r: (Less (Add ?a 1) ?b) => (Less ?a (Sub ?b 1)) if (float ?a)",
           "r exact: (Relu (Concat ?x... :axis ?a)) => (Concat (Relu ?x)... :axis ?a)",
           "r: (AveragePool (Mul ?x ?k) :attrs ?at) => (Mul (AveragePool ?x :attrs ?at) ?k) if (scalar ?k) (fits ?k)",
           "r exact: (Not (And ?a ?b)) => (Or (Not ?a) (Not ?b))",
           "r exact: (Neg ?x), (Abs (Neg ?x)) => (Mul ?x -1), (Abs ?x)",
           "r exact: (Neg (Neg ?x)) => ?x if (= (dim ?x 0) 16) (= (rank ?x) 2)",
           "r: (Abs (Add ?x ?c)) => (Add ?x ?c) if (float ?x) (>= (lowest ?x) 0) (> (lowest ?c) 5000)",
           "r derivative: (Tanh ?x) => (Mul ?dy (Mul (Sub 1 self) (Add 1 self)))",
       }) {
    const RuleCheck check = check_one_rule(rule);
    CHECK_MESSAGE(check.verdict == RuleVerdict::Holds, rule << "\n" << check.report);
  }
}

TEST_CASE("kinks of opposite weights are not taken for a slope") {
  RuleSet rules = RuleSet::library();
  for (const auto& rule : RuleSet::library().rules()) {
    if (rule->name != "d-extreme-of-many") rules.remove(rule->name);
  }
  const RuleCheck check = check_rules(rules, {.seed = 3, .cases = 2500}).at(0);
  CHECK_MESSAGE(check.verdict == RuleVerdict::Holds, check.report);
}

TEST_CASE("the checker catches wrong rules of each kind") {
  struct Wrong {
    std::string rule;
    std::string_view report;
    std::string_view hint;
  };
  const Wrong wrong_rules[] = {
      {"r: (Mul ?x 2) => (Mul ?x 2.02)", "changes from"},
      {"r: (Gelu ?x) => (Gelu ?x :approximate tanh)", "changes from"},
      {"r: (Sqrt (Mul ?x ?x)) => ?x", "from 1 to -1", "positive"},
      {"r: (Pow ?x 2) => (Mul ?x (Abs ?x)) if (float ?x)", "from 1 to -1", "positive"},
      {"r: (Log (Mul ?a ?b)) => (Add (Log ?a) (Log ?b))", "nan", "positive"},
      {"r: (Relu (Mul ?x ?k)) => (Mul (Relu ?x) ?k) if (const ?k)", "changes from"},
      {"r: (Div (Exp ?x) (ReduceSum (Exp ?x) [0])) => (Softmax ?x :axis 0)", "from 0 to"},
      {"r: (AveragePool (Mul ?x ?k) :attrs ?at) => (Mul (AveragePool ?x :attrs ?at) ?k) if (scalar ?k)", "inf"},
      {"r: (Less ?a ?b) => (LessOrEqual ?a ?b)", "from 0 to 1"},
      {"r: (Greater (Relu ?x) 0) => (GreaterOrEqual (Relu ?x) 0)", "from 0 to 1"},
      {"r: (Log (Softmax ?x :axis ?a)) => (Sub ?x (Log (ReduceSum (Exp ?x) [?a])))", "changes from"},
      {"r: (Mul (Div ?x ?y) ?y) => ?x if (same-shape ?x self)", "int", "(float ?x)"},
      {"r exact: (Add ?x 0) => ?x", "from 0 to -0", "level finite"},
      {"r exact: (Mul ?x 0) => 0", "changes from", "level finite"},
      {"r finite: (Div ?x 3) => (Mul ?x (/ 1.0 3))", "changes from", "level real"},
      {"r exact: (Not (Less ?a ?b)) => (GreaterOrEqual ?a ?b)", "nan"},
      {"r: (Add ?x ?z) => ?x if (splat ?z 0)", "the shape changes", "broadcasts"},
      {"r: (Cast (Cast ?x :to float16) :to float32) => ?x if (float ?x)", "changes from"},
      {"r: (Cast ?x :attrs ?at) => ?x", "the type changes"},
      {"r: (MatMul ?a ?b) => (MatMul ?b ?a) if (matrix ?a) (same-shape ?a ?b)", "changes from"},
      {"r: (Transpose (Transpose ?x :perm ?p) :perm ?p) => ?x", "changes from"},
      {"r: (MatMul (MatMul ?a ?b) ?c) => (MatMul ?a (MatMul ?b ?c))", "changes from"},
      {"r: (Conv (Add ?x ?s) ?w :attrs ?at) => (Add (Conv ?x ?w :attrs ?at) (Mul ?s (ReduceSum ?w :keepdims 0)))"
       " if (scalar ?s) (= (dim ?w 0) 1)",
       ":pads"},
      {"r: (Gather (Gather ?x ?i) ?j) => (Gather ?x ?j) if (same-shape (Gather ?x ?j) self)", "is wrong"},
      {"r: (Add ?x ?y) => (Sub ?x ?y) if (splat ?y 0.125)", "0.125"},
      {"r: (Array (Neg ?x)...) => (Array ?x...)", "changes from"},
      {"r for ?f in Abs Cos Sin: (?f (Neg ?x)) => (?f ?x)", "(Sin"},
      {"r derivative: (Sigmoid ?x) => (Mul ?dy self)", "finite differences"},
      {"r derivative: (Exp ?x) => (Mul (Mul ?dy self) 1.01)", "finite differences"},
      {"r derivative: (Mul ?a ?b) => (Neg (Mul ?dy ?b)), (Neg (Mul ?dy ?a))", "finite differences"},
      {"r derivative: (Transpose ?x :perm ?p) => (Transpose ?dy :perm ?p)", "is wrong"},
  };
  for (const Wrong& wrong : wrong_rules) {
    const RuleCheck check = check_one_rule(wrong.rule);
    INFO(wrong.rule << "\n" << check.report << "\n" << check.hint);
    CHECK(check.verdict == RuleVerdict::Wrong);
    CHECK(mentions(check.report, wrong.report));
    CHECK(mentions(check.hint, wrong.hint));
  }
}

TEST_CASE("a counterexample is shrunk") {
  CHECK(check_one_rule("\nroot: (Sqrt (Mul ?x ?x)) => ?x").report ==
        "own.rules:2:1: rule \"root\" is wrong at level real: the value changes from 1 to -1\n"
        "  left      (Sqrt (Mul ?x ?x))\n"
        "            = float32[] {1}\n"
        "  right     ?x\n"
        "            = float32[] {-1}\n"
        "  ?x        float32[] {-1}");
}

TEST_CASE("a rule that never applies fails, with what stopped it") {
  const RuleCheck guarded = check_one_rule("r: (Neg (Neg ?x)) => ?x if (matrix ?x) (scalar ?x)");
  CHECK(guarded.verdict == RuleVerdict::Untested);
  CHECK(mentions(guarded.report, "(scalar ?x)"));
  const RuleCheck unmatched = check_one_rule("r: (ReduceSum (Neg ?x)) => (Neg (ReduceSum ?x))");
  CHECK(unmatched.verdict == RuleVerdict::Untested);
  CHECK(mentions(unmatched.report, "normal form"));
  CHECK(check_one_rule("r: (Neg ?x) => ?x if (rank ?x)").verdict == RuleVerdict::Faulty);
}

TEST_CASE("the checker is deterministic, and takes its number of cases") {
  const std::string rule = "r: (Tanh (Add ?a ?b)) => (Add (Tanh ?a) (Tanh ?b))";
  CHECK(check_one_rule(rule, {.seed = 7}).report == check_one_rule(rule, {.seed = 7}).report);
  CHECK(check_one_rule("r: (Neg (Neg ?x)) => ?x", {.cases = 37}).cases == 37);
}

}  // namespace
}  // namespace satura
