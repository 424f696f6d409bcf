// The e-graph's basic operations, each at two sizes ten times apart. An item is a node.

#include <benchmark/benchmark.h>

#include <random>

#include "engine/egraph/cheapest.hpp"
#include "rules/rewriting/plain.hpp"

namespace satura {
namespace {

constexpr OpId kLeaf{0};
constexpr OpId kPlus{1};
constexpr OpId kTimes{2};
constexpr uint32_t kLeaves = 100;

// Sums and products of earlier classes at random, over leaves numbered from `first_leaf`. The shape is always the same.
std::vector<ClassId> add_random_dag(EGraph& egraph, size_t nodes, uint32_t first_leaf = 0) {
  std::minstd_rand random;
  std::vector<ClassId> classes;
  classes.reserve(kLeaves);
  for (uint32_t leaf = 0; leaf < kLeaves; ++leaf) classes.push_back(egraph.add(kLeaf, first_leaf + leaf));
  while (classes.size() < nodes) {
    const ClassId children[] = {classes[random() % classes.size()], classes[random() % classes.size()]};
    classes.push_back(egraph.add(random() % 2 == 0 ? kPlus : kTimes, 0, children));
  }
  return classes;
}

std::vector<Rewrite> rules_of(std::string_view text) {
  Symbols symbols;
  for (const char* name : {"leaf", "+", "*"}) symbols.intern(name);
  return read_plain_rules(text, "bench.rules", symbols);
}

void add(benchmark::State& state) {
  for (auto _ : state) {
    EGraph egraph;
    benchmark::DoNotOptimize(add_random_dag(egraph, state.range(0)));
  }
  state.SetItemsProcessed(state.iterations() * state.range(0));
}

// Merging the leaves of two copies of a DAG makes each node congruent to its twin.
void merge_and_rebuild(benchmark::State& state) {
  EGraph egraph;
  for (auto _ : state) {
    state.PauseTiming();
    egraph = EGraph();
    const std::vector<ClassId> first = add_random_dag(egraph, state.range(0) / 2);
    const std::vector<ClassId> second = add_random_dag(egraph, state.range(0) / 2, kLeaves);
    state.ResumeTiming();
    for (uint32_t leaf = 0; leaf < kLeaves; ++leaf) egraph.merge(first[leaf], second[leaf]);
    egraph.rebuild();
  }
  state.SetItemsProcessed(state.iterations() * state.range(0));
}

// Builds the tables and runs a three-way join, whose few matches change nothing.
void match(benchmark::State& state) {
  EGraph egraph;
  add_random_dag(egraph, state.range(0));
  const std::vector<Rewrite> rules = rules_of("common: (+ (* ?a ?b) (* ?a ?c)) => (+ (* ?a ?b) (* ?a ?c))");
  for (auto _ : state) benchmark::DoNotOptimize(saturate(egraph, rules));
  state.SetItemsProcessed(state.iterations() * state.range(0));
}

void extract(benchmark::State& state) {
  EGraph egraph;
  const std::vector<ClassId> roots = add_random_dag(egraph, state.range(0) / 2);
  saturate(egraph, rules_of("commute for ?f in + *: (?f ?a ?b) => (?f ?b ?a)"));
  for (auto _ : state) {
    TermDag terms;
    benchmark::DoNotOptimize(cheapest_terms(egraph, roots, terms));
  }
  state.SetItemsProcessed(state.iterations() * state.range(0));
}

void add_all_sums(EGraph& egraph) {
  ClassId sum = egraph.add(kLeaf);
  for (uint32_t leaf = 1; leaf < 9; ++leaf) sum = egraph.add(kPlus, 0, {sum, egraph.add(kLeaf, leaf)});
  saturate(egraph, rules_of("a: (+ ?a ?b) => (+ ?b ?a)\nb: (+ (+ ?a ?b) ?c) <=> (+ ?a (+ ?b ?c))"),
           {.scheduler = Scheduler::Simple});
}

// Saturates a sum of nine terms, without proofs and with them.
void saturate_sum(benchmark::State& state) {
  for (auto _ : state) {
    EGraph egraph;
    if (state.range(0) != 0) egraph.record_proofs();
    add_all_sums(egraph);
  }
}

// All search and nothing to apply: no sum holds a term twice.
void search_in_vain(benchmark::State& state) {
  EGraph egraph;
  add_all_sums(egraph);
  const std::vector<Rewrite> rules = rules_of("twice: (+ (+ ?a ?b) (+ ?c (+ ?a ?d))) => ?a");
  const RunOptions options{.threads = static_cast<unsigned>(state.range(0))};
  for (auto _ : state) benchmark::DoNotOptimize(saturate(egraph, rules, options));
}

void two_sizes(benchmark::internal::Benchmark* benchmark) {
  benchmark->Arg(100'000)->Arg(1'000'000)->Unit(benchmark::kMillisecond);
}

BENCHMARK(add)->Apply(two_sizes);
BENCHMARK(merge_and_rebuild)->Apply(two_sizes);
BENCHMARK(match)->Apply(two_sizes);
BENCHMARK(extract)->Apply(two_sizes);
BENCHMARK(saturate_sum)->ArgName("proofs")->Arg(0)->Arg(1)->Unit(benchmark::kMillisecond);
BENCHMARK(search_in_vain)->ArgName("threads")->Arg(1)->Arg(2)->UseRealTime()->Unit(benchmark::kMillisecond);

}  // namespace
}  // namespace satura
