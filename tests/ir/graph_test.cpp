#include <doctest/doctest.h>

#include <cmath>

#include "engine/ir/error.hpp"
#include "engine/ir/sampling.hpp"
#include "engine/ir/transform.hpp"
#include "tests/ir/notation.hpp"

namespace satura::testing {
namespace {

ValueId declare(Graph& graph, const char* name, const char* type) {
  return graph.add_input(name, parse_info(type).type);
}

ValueId literal(Graph& graph, const char* text) { return graph.add_constant(tensor(text)); }

std::string output_type(const Graph& graph) { return to_string(graph.type(graph.outputs()[0].value)); }

// The shape arithmetic with which exporters build a transformer's embeddings and attention heads.
Graph attention_heads() {
  Graph graph;
  const ValueId x = declare(graph, "x", "f[batch,sequence,8]");
  const auto size = [&](const char* axis) {
    const ValueId dim = graph.add("Gather", {graph.add("Shape", {x}), literal(graph, axis)});
    return graph.add("Unsqueeze", {dim, literal(graph, "l[1] 0")});
  };
  const ValueId positions = graph.add("Slice", {literal(graph, "f[16,8] .."), literal(graph, "l[1] 0"), size("l[] 1")});
  const ValueId wanted = graph.add("Concat", {size("l[] 0"), literal(graph, "l[2] -1 -1")}, {{"axis", 0}});
  const ValueId kept = graph.add("Equal", {wanted, literal(graph, "l[] -1")});
  const ValueId expanded =
      graph.add("Expand", {positions, graph.add("Where", {kept, literal(graph, "l[] 1"), wanted})});
  const ValueId target =
      graph.add("Concat", {size("l[] 0"), size("l[] 1"), literal(graph, "l[2] -1 4")}, {{"axis", 0}});
  const ValueId heads = graph.add("Reshape", {graph.add("Add", {x, expanded}), target});
  graph.add_output("y", graph.add("Transpose", {heads}, {{"perm", Ints{0, 2, 1, 3}}}));
  return graph;
}

TEST_CASE("symbols last through an exporter's shape arithmetic, and specializing fixes them") {
  const Graph graph = attention_heads();
  CHECK(output_type(graph) == "float32[batch, 2, sequence, 4]");
  CHECK(shape_deciding_inputs(graph).empty());
  const Feeds feeds{{"x", tensor("f[3,5,8] ..")}};
  const Graph fixed = without_dead_code(specialize(graph, feeds));
  CHECK(output_type(fixed) == "float32[3, 2, 5, 4]");
  CHECK(interpret(fixed, feeds) == interpret(graph, feeds));
}

TEST_CASE("specializing reads the values that decide shapes, however large, and defaults") {
  Graph graph;
  const ValueId mask = declare(graph, "mask", "l[N]");
  const ValueId step = graph.add_input("step", parse_info("l[]").type, tensor("l[] 1000"));
  const ValueId x = declare(graph, "x", "l[]");
  const ValueId total = graph.add("ReduceMax", {mask}, {{"keepdims", 0}});
  graph.add_output("y", graph.add("Add", {graph.add("Range", {literal(graph, "l[] 0"), total, step}), x}));
  CHECK(shape_deciding_inputs(graph) == std::vector{mask, step});
  const Graph fixed = specialize(graph, {{"mask", tensor("l[2500] ..")}});
  CHECK(fixed.inputs().size() == 3);
  CHECK(output_type(fixed) == "int64[3]");
  CHECK(interpret(fixed, {{"x", tensor("l[] 1")}})[0] == tensor("l[3] 1 1001 2001"));
}

TEST_CASE("a default must fit its input") {
  Graph graph;
  const Type type = parse_info("f[N,2]").type;
  CHECK_NOTHROW(graph.add_input("a", type, tensor("f[3,2] ..")));
  CHECK_THROWS_AS(graph.add_input("b", type, tensor("f[2,3] ..")), Error);
  CHECK_THROWS_AS(graph.add_input("c", type, tensor("l[3,2] ..")), Error);
}

TEST_CASE("fixing a shape fixes its symbols everywhere") {
  Graph graph;
  declare(graph, "first", "f[N,2]");
  const ValueId second = declare(graph, "second", "f[N]");
  const auto opaque = std::make_shared<Opaque>(Opaque{.op_type = "Own", .result_types = {graph.type(second)}});
  graph.add_output("y", graph.add_opaque(opaque, {second})[0]);
  CHECK(output_type(with_shapes(graph, {{"first", {5, 2}}})) == "float32[5]");
  CHECK_THROWS_WITH_AS(with_shapes(graph, {{"frist", {5, 2}}}), doctest::Contains("did you mean \"first\""), Error);
  CHECK_THROWS_WITH_AS(with_shapes(graph, {{"first", {5, 3}}}), doctest::Contains("shape"), Error);
  CHECK_THROWS_WITH_AS(with_shapes(graph, {{"first", {5, 2}}, {"second", {4}}}), doctest::Contains("\"N\" is 5"),
                       Error);
  CHECK_THROWS_WITH_AS(interpret(graph, sample_feeds(graph, 1)), doctest::Contains("\"Own\""), Error);
}

TEST_CASE("dead code goes, and side effects stay unfolded") {
  Graph graph;
  const ValueId x = declare(graph, "x", "f[2]");
  graph.add("Add", {x, literal(graph, "f[] 1")});
  graph.add("Print", {graph.add("Neg", {x})});
  const ValueId pinned = graph.add_node(operator_named("Exp"), {literal(graph, "f[] 0")}, {}, 1, true)[0];
  graph.add_output("y", x);
  CHECK_FALSE(graph[pinned].info.value);
  const Graph lean = without_dead_code(graph);
  REQUIRE(lean.nodes().size() == 3);
  CHECK((lean.nodes()[0].is("Neg") && lean.nodes()[1].is("Print") && lean.nodes()[2].side_effect));
  CHECK(lean.values().size() == 5);
}

TEST_CASE("the interpreter checks its feeds and names a failing node") {
  Graph graph;
  const ValueId y = graph.add("Div", {declare(graph, "x", "i[2]"), graph.add_parameter("p", tensor("i[] 2"))});
  graph.set_name(y, "half");
  graph.add_output("y", y);
  graph.add_output("again", y);
  const Tensor x = tensor("i[2] 4 6");
  CHECK_FALSE(graph[graph.parameters()[0]].info.value);
  CHECK(interpret(graph, {{"x", x}}) == std::vector(2, tensor("i[2] 2 3")));
  CHECK_THROWS_WITH_AS(interpret(graph, {{"x", x}, {"p", tensor("i[] 0")}}),
                       "node \"half\": Div divides an integer by zero", Error);
  CHECK_THROWS_WITH_AS(interpret(graph, {}), doctest::Contains("\"x\" is missing"), Error);
  CHECK_THROWS_WITH_AS(interpret(graph, {{"x", tensor("f[2] 4 6")}}), doctest::Contains("int32"), Error);
  CHECK_THROWS_WITH_AS(interpret(graph, {{"x", tensor("i[1] 4")}}), doctest::Contains("shape"), Error);
}

TEST_CASE("long chains and wide nodes work") {
  constexpr int kLength = 200'000;
  Graph graph;
  const ValueId x = declare(graph, "x", "f[]");
  ValueIds sums{x};
  while (sums.size() < kLength) sums.push_back(graph.add("Add", {sums.back(), x}));
  graph.add_output("y", graph.add("Array", sums));
  CHECK(interpret(without_dead_code(graph), {{"x", tensor("f[] 1")}})[0].number(kLength - 1) == kLength);
}

TEST_CASE("samples are seeded, and agree on symbols with what is given") {
  Graph graph;
  declare(graph, "a", "f[N,M]");
  declare(graph, "b", "l[M,N]");
  declare(graph, "c", "f[N]");
  const Feeds feeds = sample_feeds(graph, 1, {{"c", tensor("f[7] ..")}});
  CHECK_NOTHROW(check_feeds(graph, feeds));
  CHECK(feeds.at("a").shape()[0] == 7);
  for (const int64_t element : feeds.at("b").to_ints()) CHECK((element == 0 || element == 1));
  CHECK(sample_feeds(graph, 1) == sample_feeds(graph, 1));
  CHECK(sample_feeds(graph, 1) != sample_feeds(graph, 2));
}

TEST_CASE("discrepancy finds the worst element") {
  const auto between = [](const char* got, const char* want) {
    return discrepancy(std::vector{tensor("f[] 1"), tensor(got)}, std::vector{tensor("f[] 1"), tensor(want)});
  };
  const Discrepancy found = between("f[3] 8 1 inf", "f[3] 8 3 inf");
  CHECK((found.largest == 2 && found.relative == 0.25 && found.output == 1 && found.element == 1 && !found.same_bits));
  CHECK(between("f[] nan", "f[] -nan").same_bits);
  CHECK_FALSE(between("f[] 0", "f[] -0").same_bits);
  CHECK(between("f[] 0", "f[] -0").largest == 0);
  for (const char* other : {"f[] nan", "f[] inf", "f[1] 1", "i[] 1"})
    CHECK(std::isinf(between("f[] 1", other).relative));
  CHECK(std::isinf(between("l[] 9007199254740993", "l[] 9007199254740992").largest));
}

}  // namespace
}  // namespace satura::testing
