// Every later release must open the files in version_1/ and get these results. Add files; never change one.

#include "engine/ir/interpreter.hpp"
#include "extract/extractor.hpp"
#include "frontends/formats/egraph_file.hpp"
#include "frontends/formats/files.hpp"
#include "frontends/formats/graph_file.hpp"
#include "frontends/formats/npy.hpp"
#include "rules/check/check.hpp"
#include "rules/rewriting/plain.hpp"
#include "tests/formats/helpers.hpp"

namespace satura::testing {
namespace {

std::filesystem::path version_1(std::string_view name) {
  return std::filesystem::path(SATURA_SOURCE_DIR) / "tests/formats/version_1" / name;
}

}  // namespace

TEST_CASE("version 1 of the graph formats opens") {
  CHECK(load_npy(version_1("array.npy")) == counting({2, 3}));
  // graph.onnx is graph.json as Satura wrote it, and from_onnx.json is graph.onnx as Satura wrote it.
  for (const char* name : {"graph.json", "graph.onnx", "from_onnx.json"}) {
    const std::vector<Tensor> results = interpret(load_graph(version_1(name)), {{"x", counting({1, 2}, 1)}});
    CHECK(results == std::vector{Tensor::of<float>({1, 2}, {101, 133}), Tensor::of<float>({1, 1}, {33})});
  }
  const std::string model = to_onnx_bytes(load_graph(version_1("from_onnx.json")));
  CHECK(parse_onnx(model).origin->opset == 20);
}

TEST_CASE("version 1 of the e-graph format opens") {
  CHECK(extraction::extract(read_egraph(version_1("egraph.json")).problem).dag_cost == 3);
}

TEST_CASE("version 1 of term and rule files opens") {
  Symbols symbols;
  TermDag terms;
  const std::vector<TermId> roots = read_plain_terms(read_text(version_1("terms.txt")), "terms.txt", symbols, terms);
  const std::vector<Rewrite> rules = read_plain_rules(read_text(version_1("plain.rules")), "plain.rules", symbols);
  REQUIRE(roots.size() == 2);
  CHECK(prove(terms, roots[0], roots[1], rules).explanation.has_value());
}

TEST_CASE("version 1 of tensor rule files opens") {
  RuleSet rules;
  rules.add(read_text(version_1("tensor.rules")), "tensor.rules");
  const std::vector<RuleCheck> checks = check_rules(rules, {.cases = 40});
  CHECK(checks.size() == 5);
  for (const RuleCheck& check : checks) CHECK_MESSAGE(check.verdict == RuleVerdict::Holds, check.report);
}

}  // namespace satura::testing
