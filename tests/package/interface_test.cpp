// What programs written for release 0.1 rely on. It is compiled against the installed headers alone.

#include <doctest/doctest.h>

#include <concepts>
#include <cstddef>
#include <satura.hpp>
#include <variant>

#include "engine/egraph/cheapest.hpp"
#include "rules/check/check.hpp"
#include "rules/rewriting/plain.hpp"

namespace satura {
namespace {

// Whether these are the first fields, in this order, so that positional and designated initializers keep their meaning.
template <class Struct, class... Field>
bool begins_with(Field Struct::*... fields) {
  const Struct blank{};
  const Struct object{blank.*fields...};
  size_t end = 0;
  const auto comes_next = [&]<class T>(const T& field) {
    const size_t start = (end + alignof(T) - 1) / alignof(T) * alignof(T);
    end = start + sizeof(T);
    return reinterpret_cast<const std::byte*>(&field) == reinterpret_cast<const std::byte*>(&object) + start;
  };
  return (comes_next(object.*fields) && ...);
}

TEST_CASE("a dimension is a plain integer, and a shape is a contiguous list of them") {
  static_assert(std::same_as<Dim, int64_t>);
  static_assert(std::same_as<decltype(Shape().data()), int64_t*>);
  static_assert(std::same_as<Ints, Shape>);
  const Dim batch = named_dim("batch");
  CHECK((is_symbol(batch) && is_symbol(kUnknownDim) && !is_symbol(-1)));
  CHECK((batch == named_dim("batch") && dim_name(batch) == "batch"));
}

TEST_CASE("a type is an element type and an optional shape") {
  const auto [dtype, shape] = Type{DType::Float32, Shape{2, 3}};
  static_assert(std::same_as<decltype(dtype), const DType>);
  static_assert(std::same_as<decltype(shape), const std::optional<Shape>>);
  CHECK((dtype == DType::Float32 && shape == Shape{2, 3}));
}

TEST_CASE("a visitor of attributes need know only six alternatives") {
  static_assert(std::same_as<Attribute, std::variant<int64_t, float, std::string, Ints, std::vector<float>, Tensor>>);
  CHECK(Attribute(Tensor()).index() == static_cast<size_t>(AttributeKind::Tensor));
}

TEST_CASE("each result of a node is a value of its own") {
  static_assert(std::same_as<decltype(Node::results), ValueIds>);
  Graph graph;
  const ValueId x = graph.add_input("x", {DType::Float32, Shape{4}});
  const ValueIds halves = graph.add_node(operator_named("Split"), {x}, {{"num_outputs", int64_t{2}}}, 2);
  graph.add_output("first", halves[0]);
  graph.add_output("second", halves[1]);
  CHECK(graph.nodes()[0].results == halves);
  CHECK(graph.type(halves[1]) == Type{DType::Float32, Shape{2}});
  CHECK(graph.producer(halves[1]) == graph.nodes().data());
}

TEST_CASE("element types keep their numbers and their sizes in bytes") {
  struct Row {
    DType dtype;
    int number;
    size_t bytes;
  };
  using enum DType;
  const Row rows[] = {{Unknown, 0, 0},  {Float32, 1, 4},  {UInt8, 2, 1},   {Int8, 3, 1},    {UInt16, 4, 2},
                      {Int16, 5, 2},    {Int32, 6, 4},    {Int64, 7, 8},   {String, 8, 0},  {Bool, 9, 1},
                      {Float16, 10, 2}, {Float64, 11, 8}, {UInt32, 12, 4}, {UInt64, 13, 8}, {BFloat16, 16, 2}};
  for (const Row& row : rows) {
    CHECK(static_cast<int>(row.dtype) == row.number);
    CHECK(size_of(row.dtype) == row.bytes);
  }
}

TEST_CASE("a machine keeps its figures in order") {
  using M = Machine;
  CHECK(begins_with(&M::vector_lanes, &M::product_flops, &M::loop_rate, &M::window_rate, &M::element_rate,
                    &M::reference_rate, &M::kernel_seconds, &M::near_cache_bytes, &M::far_cache_bytes,
                    &M::near_cache_bandwidth, &M::far_cache_bandwidth, &M::memory_bandwidth));
}

TEST_CASE("options keep their fields in order") {
  CHECK(begins_with(&Options::rules, &Options::math, &Options::cost_model, &Options::extractor, &Options::scheduler,
                    &Options::iterations, &Options::node_limit, &Options::time_limit, &Options::threads,
                    &Options::trace, &Options::interrupted, &Options::progress));
  CHECK(begins_with(&CompileOptions::optimization, &CompileOptions::optimize, &CompileOptions::gradients,
                    &CompileOptions::threads));
  CHECK(begins_with(&CompareOptions::optimization, &CompareOptions::cost_models, &CompareOptions::extractors,
                    &CompareOptions::inputs, &CompareOptions::seconds, &CompareOptions::exact_seconds,
                    &CompareOptions::threads, &CompareOptions::progress));
  CHECK(begins_with(&RunOptions::scheduler, &RunOptions::merge_allowance, &RunOptions::ban_length,
                    &RunOptions::iteration_limit, &RunOptions::node_limit, &RunOptions::match_limit,
                    &RunOptions::time_limit, &RunOptions::threads, &RunOptions::count_feeds, &RunOptions::interrupted,
                    &RunOptions::goal, &RunOptions::progress));
  CHECK(begins_with(&CheckOptions::seed, &CheckOptions::cases, &CheckOptions::progress));
  using Extraction = extraction::Options;
  CHECK(begins_with(&Extraction::extractor, &Extraction::time_limit, &Extraction::interrupt, &Extraction::start,
                    &Extraction::seed));
  CHECK(begins_with(&TimingLimits::call_seconds, &TimingLimits::bytes, &TimingLimits::nodes,
                    &TimingLimits::total_seconds));
}

TEST_CASE("cost tables and opaque nodes keep their fields in order") {
  CHECK(begins_with(&OperatorCost::constant, &OperatorCost::per_flop, &OperatorCost::per_byte,
                    &OperatorCost::per_element, &OperatorCost::times_base));
  CHECK(begins_with(&CostTable::name, &CostTable::operators, &CostTable::otherwise));
  CHECK(begins_with(&Opaque::domain, &Opaque::op_type, &Opaque::attributes, &Opaque::onnx, &Opaque::captures,
                    &Opaque::result_types));
}

TEST_CASE("a field that is put in between is noticed") {
  struct Changed {
    int first, inserted, second;
  };
  CHECK(begins_with(&Changed::first, &Changed::inserted));
  CHECK_FALSE(begins_with(&Changed::first, &Changed::second));
}

}  // namespace
}  // namespace satura
