#include <benchmark/benchmark.h>

#include "extract/extractor.hpp"
#include "tests/extract/extractor_examples.hpp"

namespace satura::extraction {
namespace {

Problem covering(size_t elements) { return examples::set_cover(2 * elements, elements, 20, 1); }

Problem three_layers(size_t width) { return examples::perceptron(3, width); }

void extract_example(benchmark::State& state, Problem (*example)(size_t), Extractor extractor) {
  const Problem problem = example(state.range(0));
  for ([[maybe_unused]] auto round : state) state.counters["cost"] = extract(problem, {extractor}).dag_cost;
  state.counters["nodes"] = problem.node_count();
}

// Each at two sizes ten times apart, which shows how the time grows.
const bool registered = [] {
  struct Example {
    const char* name;
    Problem (*make)(size_t);
    int64_t size;
  };
  for (const Example& example :
       {Example{"network", examples::residual_network, 100}, Example{"deep_network", examples::residual_network, 2500},
        Example{"cyclic_ladder", examples::cyclic_ladder, 20'000}, Example{"perceptron", three_layers, 10'000},
        Example{"set_cover", covering, 200}}) {
    for (const Extractor extractor : {Extractor::Tree, Extractor::Greedy, Extractor::Search}) {
      const std::string name = std::string(example.name).append("/").append(name_of(extractor));
      benchmark::RegisterBenchmark(name.c_str(), extract_example, example.make, extractor)
          ->Arg(example.size)
          ->Arg(10 * example.size)
          ->Unit(benchmark::kMillisecond);
    }
  }
  return true;
}();

}  // namespace
}  // namespace satura::extraction
