#include "extract/extractor.hpp"

#include <doctest/doctest.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cmath>
#include <cstdlib>
#include <string>

#include "extract/extractors/exact/child_process.hpp"
#include "tests/extract/extractor_examples.hpp"

namespace satura::extraction {
namespace {

using examples::add_class;

auto exactly(double cost) { return doctest::Approx(cost).epsilon(1e-12).scale(0); }

bool has_no_child_process() { return waitpid(-1, nullptr, WNOHANG) == -1; }

}  // namespace

TEST_CASE("extractors are found by name") {
  CHECK(parse_extractor(name_of(Extractor::Greedy)) == Extractor::Greedy);
  CHECK_THROWS_WITH_AS(parse_extractor("ilp"), doctest::Contains("tree, greedy, search or exact"), Error);
}

TEST_CASE("a problem with no root has an empty choice") {
  Problem problem;
  add_class(problem, {{1, {}}});
  for (const std::string_view name : kExtractorNames) {
    CHECK(extract(problem, {parse_extractor(name)}).choice == Choice{kNoNode});
  }
}

TEST_CASE("the error names the root that has no finite term") {
  Problem problem;
  problem.add_root(add_class(problem, {{1, {}}}));
  problem.add_root(add_class(problem, {{1, {1}}, {HUGE_VAL, {0}}}));
  CHECK_THROWS_WITH_AS(extract(problem), doctest::Contains("root class 1 "), NoFiniteTerm);
}

TEST_CASE("tree sees a negative cost behind a class that looks dearer on a cycle") {
  Problem problem;
  problem.add_classes(2);
  problem.add_node(0, 1, {});
  problem.add_node(0, -5, std::vector<ClassIndex>{1});
  problem.add_node(1, 2, {});
  problem.add_node(1, 10, std::vector<ClassIndex>{0});
  problem.add_root(0);
  CHECK(extract(problem, {Extractor::Tree}).tree_cost == -3);
}

TEST_CASE("search makes switches that pay only together, where tree costs overflow") {
  const Result result = extract(examples::residual_network(600));
  CHECK(std::isinf(result.tree_cost));
  CHECK(result.dag_cost == exactly(1e-4 + 600 * examples::kBestBlockCost));
}

TEST_CASE("a long ladder that is all one cycle is extracted at its least cost") {
  const Problem problem = examples::cyclic_ladder(5000);
  for (const Extractor extractor : {Extractor::Greedy, Extractor::Search}) {
    CHECK(extract(problem, {extractor}).dag_cost == 1 + 3 * 5000);
  }
}

TEST_CASE("wide layers of scalars switch to matrix products") {
  for (const Extractor extractor : {Extractor::Greedy, Extractor::Search}) {
    for (const size_t width : {30, 3000})
      CHECK(extract(examples::perceptron(3, width), {extractor}).dag_cost == 1 + 4 * width);
  }
}

TEST_CASE("deep chains and wide nodes need no stack") {
  constexpr uint32_t kDepth = 200'000;
  Problem problem;
  std::vector<ClassIndex> chain{add_class(problem, {{1, {}}})};
  while (chain.size() < kDepth) chain.push_back(add_class(problem, {{1, {chain.back()}}}));
  problem.add_root(add_class(problem, {{2, {chain.back()}}, {1, chain}}));
  for (const std::string_view name : kExtractorNames) {
    CHECK(extract(problem, {parse_extractor(name)}).dag_cost == kDepth + (name == "tree" ? 2 : 1));
  }
}

TEST_CASE("costs near the largest number do not break a choice") {
  Problem problem = examples::set_cover(70, 30, 4, 1);
  const ClassIndex huge = add_class(problem, {{1e308, {}}});
  problem.add_root(add_class(problem, {{1e308, {huge, 0}}, {1.5e308, {huge, 1}}}));
  for (const std::string_view name : kExtractorNames) {
    CHECK(is_valid(problem, extract(problem, {parse_extractor(name)}).choice));
  }
}

TEST_CASE("search is deterministic and within a percent of the optimum that exact proves") {
  for (uint32_t seed = 0; seed < 3; ++seed) {
    const Problem problem = examples::set_cover(150, 60, 6, seed);
    const Result search = extract(problem);
    const Result exact = extract(problem, {.extractor = Extractor::Exact, .time_limit = 1000});
    CHECK(extract(problem).choice == search.choice);
    CHECK(exact.lower_bound == exact.dag_cost);
    CHECK(exact.dag_cost <= search.dag_cost);
    CHECK(search.dag_cost <= 1.01 * exact.dag_cost);
  }
}

TEST_CASE("a start is kept on a tie") {
  Problem problem;
  problem.add_root(add_class(problem, {{1, {}}, {1, {}}}));
  for (const std::string_view name : kExtractorNames) {
    CHECK(extract(problem, {.extractor = parse_extractor(name), .start = {1}}).choice == Choice{1});
  }
}

TEST_CASE("with no time, or interrupted, exact gives a valid choice and a true bound") {
  const Problem problem = examples::set_cover(150, 60, 6, 0);
  const double optimum = extract(problem, {.extractor = Extractor::Exact, .time_limit = 1000}).dag_cost;
  for (const Options& options : {Options{.extractor = Extractor::Exact, .time_limit = 0},
                                 Options{.extractor = Extractor::Exact, .interrupt = [] { return true; }}}) {
    const Result result = extract(problem, options);
    CHECK(is_valid(problem, result.choice));
    CHECK(result.lower_bound.value_or(HUGE_VAL) < optimum);
  }
}

TEST_CASE("the solver's process cannot hold up or bring down its caller") {
  std::string received;
  const auto receive = [&](std::string_view message) { received += message; };
  Deadline never;
  SUBCASE("it is killed at the deadline") {
    const std::string long_message(1 << 20, 'x');
    Deadline once_heard(std::nullopt, [&] { return !received.empty(); });
    run_in_child([&](const MessageSink& send) { send(long_message), pause(); }, receive, once_heard);
    CHECK(received == long_message);
  }
  SUBCASE("it is killed when the interrupt throws") {
    Deadline throwing(std::nullopt, []() -> bool { throw Error("stop"); });
    CHECK_THROWS_WITH(run_in_child([](const MessageSink&) { pause(); }, receive, throwing), "stop");
  }
  SUBCASE("its crash keeps what it sent") {
    run_in_child([](const MessageSink& send) { send("a"), send("b"), std::abort(); }, receive, never);
    CHECK(received == "ab");
  }
  SUBCASE("its error is thrown in the caller") {
    CHECK_THROWS_WITH_AS(run_in_child([](const MessageSink&) { throw Error("no"); }, receive, never), "no", Error);
  }
  CHECK(has_no_child_process());
}

}  // namespace satura::extraction
