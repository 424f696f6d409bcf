#include "frontends/formats/cost_table.hpp"

#include <cmath>

#include "frontends/formats/files.hpp"
#include "frontends/satura.hpp"
#include "tests/formats/helpers.hpp"

namespace satura::testing {
namespace {

// Relu(a b + c), all [4, 4].
Graph graph_for_tables() {
  Graph graph;
  const auto input = [&](const char* name) { return graph.add_input(name, {DType::Float32, Shape{4, 4}}); };
  const ValueId product = graph.add("MatMul", {input("a"), input("b")});
  graph.add_output("y", graph.add("Relu", {graph.add("Add", {product, input("c")})}));
  return graph;
}

double cost_by_table(const std::string& text) { return parse_cost_model(text)->total(graph_for_tables()); }

std::string optimized_by_table(const std::string& text) {
  return operators_of(optimize(graph_for_tables(), {.cost_model = parse_cost_model(text)}).graph);
}

std::string cost_sample(std::string_view name) {
  return std::filesystem::path(SATURA_SOURCE_DIR) / "tests/formats/version_1" / name;
}

}  // namespace

TEST_CASE("version 1 of cost tables and of calibrations opens") {
  const CostModelPtr table = load_cost_model(cost_sample("cost_table.json"));
  CHECK(table->name() == "sample");
  CHECK(table->total(graph_for_tables()) == (10 + 0.5 * 128 + 0.25 * 192 + 2 * 16) + 3 + (1 + 2 * 16));
  const CostFile calibration = load_cost_file(cost_sample("calibration.json"));
  CHECK(calibration.table.name == "simd");
  CHECK(calibration.machine.vector_lanes == 8);
  CHECK(calibration.machine.product_flops == 9e10);
  CHECK(calibration.machine.memory_bandwidth == 2e10);
}

TEST_CASE("a cost table may be written in several ways") {
  for (const char* text : {
           R"({"version": 1, "operators": {"MatMul": {"per_flop": 0.5}, "Add": {"constant": 3}}, "default": 2})",
           R"({"Version": "1", "OPS": {"matmul": {"perFlop": "0.5"}, "ADD": 3}, "Default": {"cost": 2}})",
           R"({"MatMul": {"flops": 5e-1, "note": "x"}, "Add": 3, "Relu": 2, "_why": [], "base": null})",
           R"({"operators": [{"op": "MatMul", "per-flop": 0.5}, {"name": "Add", "cost": 3}], "default": 2})",
           "{ // a remark\n \"base\": \"FLOPS\", \"MatMul\": {\"times_base\": 0.5}, \"Add\": 3, \"Relu\": 2, }",
       }) {
    CAPTURE(text);
    CHECK(cost_by_table(text) == 64 + 3 + 2);
  }
  for (const std::string entry : {R"("forbidden")", R"("inf")", "Infinity", R"({"forbidden": true, "cost": 1})"}) {
    CHECK(std::isinf(cost_by_table("{\"Add\": " + entry + "}")));
  }
}

TEST_CASE("a faulty cost table is refused with its place") {
  const std::pair<const char*, const char*> faults[] = {
      {"[1]", "expected an object"},
      {"{}", "gives no costs"},
      {R"({"Add": 1)", "line 1"},
      {R"({"version": 2, "anything": 1})", "use a newer Satura"},
      {R"({"version": 0})", "expected 1"},
      {R"({"operaters": {}})", R"(did you mean "operators")"},
      {R"({"Tahn": 1})", R"(did you mean "Tanh")"},
      {R"({"operators": {"Tahn": 1}})", R"(did you mean "Tanh")"},
      {R"({"operators": {"Add": {"per_flops": 1}}})", R"("operators": "Add": unknown key "per_flops"; did you mean)"},
      {R"({"operators": [{"cost": 1}]})", R"(needs one "op")"},
      {R"({"Add": 1, "operators": {"add": 2}})", "Add is given twice"},
      {R"({"Add": {"cost": 1, "constant": 2}})", "given twice"},
      {R"({"Add": -1})", "zero or more"},
      {R"({"Add": NaN})", "zero or more"},
      {R"({"Add": "1,5"})", R"(found "1,5")"},
      {R"({"Add": null})", "found null"},
      {R"({"Add": {"forbidden": false}})", "gives no cost"},
      {R"({"Add": {"per_byte": Infinity}})", "a finite number"},
      {R"({"per_flop": 1})", R"(belongs under "default")"},
      {R"({"Add": {"times_base": 2}})", "needs a model to multiply"},
      {R"({"base": "smid"})", R"(did you mean "simd")"},
      {R"({"name": "simd", "Add": 1})", "name of a built-in model"},
      {R"({"simd": {"loop_rat": 1}})", R"(did you mean "loop_rate")"},
      {R"({"simd": {"loop_rate": 0}})", R"("loop_rate": expected a number between)"},
      {R"({"simd": {"vector_lanes": 3}})", "expected 16, 8, 4 or 1"},
      {R"({"simd": {}, "base": "flops"})", "have no effect"},
  };
  for (const auto& fault : faults) {
    CAPTURE(fault.first);
    CHECK_REFUSED(parse_cost_file(fault.first), fault.second);
  }
}

TEST_CASE("a table steers the optimizer") {
  CHECK(optimized_by_table(R"({"Gemm": 1.9})") == "Gemm Relu");
  CHECK(optimized_by_table(R"({"Gemm": 2.1})") == "MatMul Add Relu");
  CHECK(optimized_by_table(R"({"Gemm": 1000, "MatMul": "forbidden"})") == "Gemm Relu");
  CHECK_REFUSED(optimized_by_table(R"({"Gemm": "forbidden", "MatMul": "forbidden"})"), "infinite cost");
}

TEST_CASE("a calibration is read back as it was written") {
  Machine machine;
  double next = 4;
  for (const MachineFigure& figure : machine_figures()) machine.*figure.member = next++;
  const std::string text = to_calibration_text(machine, "a \"quoted\" processor");
  const Machine read = parse_cost_file(text).machine;
  for (const MachineFigure& figure : machine_figures()) CHECK(read.*figure.member == machine.*figure.member);
  CHECK(cost_by_table(text) == simd_model(machine)->total(graph_for_tables()));
}

TEST_CASE("a cost model is loaded by its name or its path") {
  for (const std::string_view name : kBuiltInCostModels) CHECK(load_cost_model(std::string(name))->name() == name);
  CHECK(load_cost_model("FLOPs")->name() == "flops");
  CHECK_REFUSED(load_cost_model("mesured"), "did you mean \"measured\"");
  CHECK_REFUSED(load_cost_model("quickest"), "or the path of a JSON table");
  const TestFolder folder;
  CHECK_REFUSED(load_cost_model(folder / "missing.json"), "missing.json");
  for (const char* name : {"mine.json", "simd.json"}) write_file(folder / name, "\xEF\xBB\xBF{\"Add\": 2}\r\n");
  CHECK(load_cost_model(folder / "mine.json")->name() == "mine");
  CHECK(load_cost_model(folder / "simd.json")->name() == "simd table");
  write_file(folder / "bad.json", R"({"Add": true})");
  CHECK_REFUSED(load_cost_model(folder / "bad.json"), "bad.json: \"Add\": expected a number");
}

}  // namespace satura::testing
