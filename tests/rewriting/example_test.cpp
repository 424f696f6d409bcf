#include <doctest/doctest.h>

#define main arithmetic_main
#include "docs/examples/arithmetic.cpp"
#undef main

namespace satura {
namespace {

TEST_CASE("the manual's arithmetic example folds, guards and prices") {
  CHECK(arithmetic::simplify_example() == "(7 + (x << 1))");
}

TEST_CASE("an explanation puts folded constants down to the analysis") {
  arithmetic::Language language;
  arithmetic::Constants constants(language);
  EGraph egraph(&constants);
  egraph.record_proofs();
  const ClassId sum = egraph.add(language.plus, 0, {egraph.add(language.number, 2), egraph.add(language.number, 3)});
  egraph.rebuild();
  TermDag terms;
  const TermId from = original_terms(egraph, std::span(&sum, 1), terms)[0];
  CHECK(explain(egraph, terms, from, terms.add(language.number, 5)).rules() == std::vector<std::string>{"analysis"});
  CHECK(egraph.history().of(egraph.lookup(language.number, 5)).cause == kByAnalysis);
}

}  // namespace
}  // namespace satura
