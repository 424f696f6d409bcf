// The main job through the public header: load, optimize, save as ONNX, load that, run, and compare.

#include <cstdio>
#include <satura.hpp>

int main(int argc, char** argv) {
  if (argc != 2) return 2;
  const satura::Graph graph = satura::load_graph(argv[1]);
  satura::Options options;
  options.extractor = satura::Extractor::Exact;
  const satura::Optimized result = satura::optimize(graph, options);
  satura::save_graph(result.graph, "optimized.onnx");

  const satura::Feeds feeds = satura::sample_feeds(graph, 0);
  const satura::Program program(satura::load_graph("optimized.onnx"));
  const double error = satura::discrepancy(program(feeds), satura::interpret(graph, feeds)).relative;
  std::printf("cost %g > %g, relative error %.1e\n", result.cost_before, result.cost_after, error);
  return result.cost_after < result.cost_before && error < 1e-4 ? 0 : 1;
}
