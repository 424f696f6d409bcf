#include <doctest/doctest.h>

#include <cmath>
#include <fstream>
#include <sstream>
#include <thread>

#include "extract/cost_models.hpp"
#include "extract/measured_model.hpp"
#include "extract/table_model.hpp"
#include "extract/timing_cache.hpp"
#include "tests/formats/helpers.hpp"

namespace satura::testing {
namespace {

// Relu(x w), where x is [rows, 8] and the constant w, [8, 2], is written as a transpose.
Graph priced_layer(Dim rows = 4) {
  Graph graph;
  const ValueId x = graph.add_input("x", {DType::Float32, Shape{rows, 8}});
  const ValueId w = graph.add("Transpose", {graph.add_constant(counting({2, 8}))});
  graph.add("Exp", {x});  // dead
  graph.add_output("y", graph.add("Relu", {graph.add("MatMul", {x, w})}));
  return graph;
}

// Without the planner's view of the whole.
double sum_of_prices(const CostModel& model, const Graph& graph) { return model.CostModel::total(graph); }

std::string cache_text(const std::filesystem::path& path) {
  std::ostringstream text;
  text << std::ifstream(path).rdbuf();
  return text.str();
}

// Sets an environment variable, or removes it, for as long as it lives.
class ScopedVariable {
 public:
  ScopedVariable(const char* name, const char* value) : name_(name) {
    if (const char* old = std::getenv(name)) before_ = old;
    set(value);
  }
  ScopedVariable(const ScopedVariable&) = delete;
  ScopedVariable& operator=(const ScopedVariable&) = delete;
  ~ScopedVariable() { set(before_ ? before_->c_str() : nullptr); }

  void set(const char* value) const { value != nullptr ? setenv(name_, value, 1) : unsetenv(name_); }

 private:
  const char* name_;
  std::optional<std::string> before_;
};

}  // namespace

TEST_CASE("the counting models count only what runs") {
  CHECK(nodes_model()->total(priced_layer()) == 2);
  CHECK(flops_model()->total(priced_layer()) == 2 * 4 * 8 * 2 + 8);
  CHECK(memory_model()->total(priced_layer()) == 4 * ((32 + 16 + 8) + (8 + 8)));
}

TEST_CASE("every model takes a symbolic dimension for the nominal size") {
  for (const CostModelPtr& model : {nodes_model(), flops_model(), memory_model(), simd_model()}) {
    CHECK(model->total(priced_layer(named_dim("batch"))) == model->total(priced_layer(kNominalDim)));
  }
}

TEST_CASE("simd sees fusion, the padding of tiles and the cache level") {
  const auto cost = [](const Shape& shape, const auto& build) {
    Graph graph;
    graph.add_output("y", build(graph, graph.add_input("x", {DType::Float32, shape})));
    return sum_of_prices(*simd_model(), graph);
  };
  const auto once = [](Graph& graph, ValueId x) { return graph.add("Neg", {x}); };
  const auto twice = [&](Graph& graph, ValueId x) { return graph.add("Abs", {once(graph, x)}); };
  CHECK(cost({1 << 22}, twice) < 1.3 * cost({1 << 22}, once));
  CHECK(cost({1 << 24}, once) > 2 * 1024 * cost({1 << 14}, once));
  const auto product = [](Dim columns) {
    return [=](Graph& graph, ValueId x) {
      return graph.add("MatMul", {x, graph.add_constant(counting({256, columns}))});
    };
  };
  CHECK(cost({64, 256}, product(9)) > 0.9 * cost({64, 256}, product(16)));
}

TEST_CASE("a table adds up its terms") {
  const OperatorCost product{.constant = 1000, .per_flop = 2, .per_byte = 0.5, .per_element = 3};
  CostTable table{.operators = {{"MatMul", product}}};
  const double product_cost = 1000 + 2 * 128 + 0.5 * 224 + 3 * 8;
  CHECK(table_model(table)->total(priced_layer()) == product_cost + 1);
  CHECK(table_model(table, memory_model())->total(priced_layer()) == product_cost + 64);
  table.otherwise = {.constant = 7, .times_base = 0.5};
  CHECK(table_model(table, memory_model())->total(priced_layer()) == product_cost + 7 + 32);
  table.operators["Relu"].constant = HUGE_VAL;
  CHECK(std::isinf(table_model(table)->total(priced_layer())));
}

TEST_CASE("a table keeps its base's view of fusion") {
  const Graph graph = priced_layer(4096);
  CHECK(table_model({}, simd_model())->total(graph) == simd_model()->total(graph));
  const CostTable surcharge{.operators = {{"Relu", {.constant = 5, .times_base = 1}}}};
  CHECK(table_model(surcharge, simd_model())->total(graph) == doctest::Approx(sum_of_prices(*simd_model(), graph) + 5));
}

TEST_CASE("the measured model times a kernel once, and later models read the time") {
  const TestFolder folder;
  const std::filesystem::path path = folder / "new/times.txt";
  const double whole = measured_model(path)->total(priced_layer());
  const double parts = sum_of_prices(*measured_model(path), priced_layer());
  CHECK(whole > 0);
  const std::string text = cache_text(path);
  for (const TimingLimits& limits : {TimingLimits(), TimingLimits{.total_seconds = 0}}) {
    CHECK(measured_model(path, limits)->total(priced_layer()) == whole);
    CHECK(sum_of_prices(*measured_model(path, limits), priced_layer()) == parts);
  }
  CHECK(cache_text(path) == text);
  measured_model(path)->total(priced_layer(5));
  CHECK(cache_text(path).size() > text.size());
}

TEST_CASE("the measured model times each kind of node") {
  Graph graph;
  const ValueId image = graph.add_input("image", {DType::Float32, Shape{1, 4, 6, 6}});
  const ValueId ids = graph.add_input("ids", {DType::Int64, Shape{3}});
  const std::vector<ValueId> results = {graph.add("Conv", {image, graph.add_constant(counting({8, 4, 3, 3}))}),
                                        graph.add("MaxPool", {image}, {{"kernel_shape", Ints{2, 2}}}),
                                        graph.add("Gather", {image, ids}, {{"axis", 1}}), graph.add("Softmax", {image}),
                                        graph.add("Transpose", {image})};
  const CostModelPtr measured = measured_model();
  for (const ValueId result : results) {
    const Node& node = *graph.producer(result);
    NominalUse use(node.op_name(), node.op, node.attributes, graph.type(result));
    for (const ValueId id : node.operands) use.add_operand(&graph[id].info, graph[id].kind == ValueKind::Constant);
    const Price predicted = simd_model(host_machine())->price(use.use());
    const Price price = measured->price(use.use());
    CAPTURE(node.op_name());
    CHECK(price.cost > 0);
    CHECK(price.cost != predicted.cost);
    CHECK(price.yields_registers == predicted.yields_registers);
  }
}

TEST_CASE("beyond its limits the measured model predicts") {
  const double predicted = sum_of_prices(*simd_model(host_machine()), priced_layer());
  for (const TimingLimits& limits : {TimingLimits{.call_seconds = 0}, TimingLimits{.bytes = 1},
                                     TimingLimits{.nodes = 0}, TimingLimits{.total_seconds = 0}}) {
    CHECK(measured_model({}, limits)->total(priced_layer()) == predicted);
  }
  const Graph huge = priced_layer(Dim{1} << 32);
  CHECK(measured_model()->total(huge) == doctest::Approx(sum_of_prices(*simd_model(host_machine()), huge)));
}

TEST_CASE("the measured model prices a graph that cannot run") {
  Graph graph = priced_layer(named_dim("batch"));
  const auto opaque = std::make_shared<Opaque>(Opaque{.op_type = "Mystery", .result_types = {Type()}});
  graph.add_output("z", graph.add_opaque(opaque, {graph.outputs()[0].value})[0]);
  const double cost = measured_model()->total(graph);
  CHECK(cost > 0);
  CHECK(std::isfinite(cost));
}

TEST_CASE("the timing cache merges what several writers found") {
  const TestFolder folder;
  constexpr uint64_t kWriters = 4;
  std::vector<std::jthread> writers;
  writers.reserve(kWriters);
  for (uint64_t key = 0; key < kWriters; ++key) {
    writers.emplace_back([&folder, key] { TimingCache(folder / "times.txt").add(key, 0.1 * (key + 1)); });
  }
  writers.clear();
  TimingCache cache(folder / "times.txt");
  for (uint64_t key = 0; key < kWriters; ++key) CHECK(cache.find(key) == 0.1 * (key + 1));
  CHECK(folder.names() == std::set<std::string>{"times.txt"});
}

TEST_CASE("a damaged timing cache gives the right time or none") {
  const TestFolder folder;
  const std::filesystem::path path = folder / "times.txt";
  TimingCache(path).add(7, 1.25e-6);
  const std::string text = cache_text(path);
  for (size_t at = 0; at < text.size(); ++at) {
    for (const std::string& damaged : {text.substr(0, at), std::string(text).replace(at, 1, "3")}) {
      std::ofstream(path) << damaged;
      CHECK(TimingCache(path).find(7).value_or(1.25e-6) == 1.25e-6);
      TimingCache(path).add(8, 2);
      CHECK(TimingCache(path).find(8) == 2);
    }
  }
}

TEST_CASE("a timing cache that cannot be written lives in memory") {
  const TestFolder folder;
  std::ofstream(folder / "file") << "not a folder";
  std::filesystem::create_directory(folder / "folder");
  for (const std::filesystem::path& path : {folder / "file/times.txt", folder / "folder"}) {
    TimingCache cache(path);
    cache.add(1, 2);
    cache.save();
    CHECK(cache.find(1) == 2);
  }
  CHECK(folder.names() == std::set<std::string>{"file", "folder"});
}

TEST_CASE("the environment says where the timing cache is") {
  const ScopedVariable own("SATURA_CACHE_DIR", "/own");
  const ScopedVariable xdg("XDG_CACHE_HOME", "/xdg");
  const ScopedVariable home("HOME", "/someone");
  CHECK(timing_cache_path("1").parent_path() == "/own");
  CHECK(timing_cache_path("1") != timing_cache_path("2"));
  own.set("");
  CHECK(timing_cache_path("1").parent_path() == "/xdg/satura");
  xdg.set("relative");
  CHECK(timing_cache_path("1").parent_path() == "/someone/.cache/satura");
  home.set(nullptr);
  CHECK(timing_cache_path("1").empty());
}

}  // namespace satura::testing
