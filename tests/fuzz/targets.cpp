#include "tests/fuzz/targets.hpp"

#include <algorithm>
#include <array>
#include <stdexcept>

#include "frontends/api/view.hpp"
#include "frontends/formats/cost_table.hpp"
#include "frontends/formats/egraph_file.hpp"
#include "frontends/formats/files.hpp"
#include "frontends/formats/stored_tensor.hpp"
#include "rules/rewriting/plain.hpp"
#include "satura.hpp"

namespace satura::testing {
namespace {

// For a step that must succeed once the input is accepted.
template <class Action>
auto must(std::string_view step, Action&& action) {
  try {
    return action();
  } catch (const Error& error) {
    throw std::logic_error(error.at(step).what());
  }
}

Options brief_run() {
  Options options;
  options.iterations = 4;
  options.node_limit = 300;
  options.extractor = Extractor::Greedy;
  return options;
}

// Whether it is worth a fuzzer's time. A short file may ask for hours of arithmetic, which is no fault.
bool is_small(const Graph& graph) {
  const auto small = [](const Value& value) {
    const Type& type = value.info.type;
    return type.is_static() && element_count(*type.shape) <= 1024 &&
           std::ranges::all_of(*type.shape, [](Dim size) { return size <= 1024; });
  };
  return graph.nodes().size() <= 40 && std::ranges::all_of(graph.values(), small);
}

void use_graph(const Graph& graph) {
  const std::string text = to_json_text(graph);
  must("reading our own JSON", [&] { parse_json_graph(text); });
  if (graph.nodes().size() <= 40) {
    const Graph optimized = must("optimizing", [&] { return optimize(graph, brief_run()).graph; });
    if (is_small(graph)) Program(optimized, {.optimize = false, .threads = 1})(sample_feeds(graph, 0));
  }
  const std::string model = to_onnx_bytes(graph);
  must("reading our own ONNX", [&] { parse_onnx(model); });
}

const Graph& sample_graph() {
  static const Graph graph = load_graph(SATURA_SOURCE_DIR "/tests/fuzz/sample.json");
  return graph;
}

void use_json_graph(const std::string& bytes) { use_graph(parse_json_graph(bytes)); }

void use_onnx(const std::string& bytes) { use_graph(parse_onnx(bytes)); }

void use_npy(const std::string& bytes) {
  const Tensor tensor = parse_npy(bytes);
  const std::string saved = npy_header(tensor).append(bytes_of(tensor));
  if (must("reading our own array", [&] { return parse_npy(saved); }) != tensor) throw std::logic_error("it changed");
}

void use_cost_table(const std::string& bytes) {
  Options options = brief_run();
  options.rules = RuleSet();
  options.cost_model = parse_cost_model(bytes);
  if (parse_cost_file(bytes).base != "measured") optimize(sample_graph(), options);
}

void use_egraph(const std::string& bytes) {
  view_html(bytes);
  extraction::extract(parse_egraph(bytes).problem);
}

void use_tensor_rules(const std::string& bytes) {
  Options options = brief_run();
  options.rules = RuleSet().add(decode_text(bytes));
  options.cost_model = nodes_model();
  optimize(sample_graph(), options);
}

// Rules, then terms after a line of dashes.
void use_plain_files(const std::string& bytes) {
  const std::string text = decode_text(bytes);
  const size_t dashes = std::min(text.find("\n---"), text.size());
  Symbols symbols;
  TermDag terms;
  const std::vector<Rewrite> rules = read_plain_rules(std::string_view(text).substr(0, dashes), "rules", symbols);
  const std::vector<TermId> roots =
      read_plain_terms(text.substr(std::min(dashes + 4, text.size())), "terms", symbols, terms);
  if (roots.empty()) return;
  const Proof proof = prove(terms, roots.front(), roots.back(), rules,
                            {.iteration_limit = 4, .node_limit = 300, .match_limit = 10'000});
  if (proof.explanation) to_string(*proof.explanation, terms, roots.front(), symbols);
}

}  // namespace

bool FuzzTarget::operator()(const std::string& bytes) const {
  try {
    use(bytes);
    return true;
  } catch (const Error&) {
    return false;
  }
}

std::span<const FuzzTarget> fuzz_targets() {
  static constexpr std::array<FuzzTarget, 7> kTargets = {{{"graph", use_json_graph},
                                                          {"onnx", use_onnx},
                                                          {"npy", use_npy},
                                                          {"cost_table", use_cost_table},
                                                          {"egraph", use_egraph},
                                                          {"rules", use_tensor_rules},
                                                          {"plain", use_plain_files}}};
  return kTargets;
}

}  // namespace satura::testing
