#include "frontends/formats/onnx/old_softmax.hpp"

#include <algorithm>

namespace satura {
namespace {

// The axis at which `node` splits its operand's dimensions into rows and columns. Rules may have made it a Reshape.
std::optional<int64_t> flattening_axis(const Graph& graph, const Node& node) {
  if (node.is("Flatten")) return node.attributes.integer("axis");
  if (!node.is("Reshape") || !graph.type(node.operands[0]).is_static()) return std::nullopt;
  const Shape& from = *graph.type(node.operands[0]).shape;
  for (int64_t axis = 0; axis < std::ssize(from); ++axis) {
    const Shape rows{element_count({from.begin(), from.begin() + axis}),
                     element_count({from.begin() + axis, from.end()})};
    if (graph.type(node.results[0]).shape == rows) return axis;
  }
  return std::nullopt;
}

bool restores_shape(const Graph& graph, const Node& reshape, ValueId x) {
  const std::optional<Shape>& before = graph.type(x).shape;
  const std::optional<Shape>& after = graph.type(reshape.results[0]).shape;
  if (before && after && same_shape(*before, *after)) return true;
  const Node* sizes = graph.producer(reshape.operands[1]);
  return sizes != nullptr && sizes->is("Shape") && sizes->operands[0] == x &&
         sizes->attributes == Attributes{{"start", int64_t{0}}};
}

}  // namespace

bool flattens_from_axis(std::string_view op, int64_t opset) {
  return opset < 13 && (op == "Softmax" || op == "LogSoftmax" || op == "Hardmax");
}

bool is_last_real_axis(const Type& type, int64_t axis) {
  if (!type.shape) return axis == -1;
  const int64_t rank = std::ssize(*type.shape);
  if (axis < -rank || axis >= rank) return false;
  const auto after = type.shape->begin() + (axis < 0 ? axis + rank : axis) + 1;
  return std::all_of(after, type.shape->end(), [](Dim dim) { return dim == 1; });
}

ValueId add_old_softmax(Graph& graph, const Operator& op, ValueId x, int64_t axis) {
  const Type type = graph.type(x);
  if (is_last_real_axis(type, axis)) return graph.add(op.name, {x}, {{"axis", axis}});
  const ValueId rows = graph.add(op.name, {graph.add("Flatten", {x}, {{"axis", axis}})}, {{"axis", int64_t{1}}});
  if (!type.shape || !is_static(*type.shape)) return graph.add("Reshape", {rows, graph.add("Shape", {x})});
  return graph.add("Reshape", {rows, graph.add_constant(Tensor::ints(*type.shape))}, {{"allowzero", int64_t{1}}});
}

std::optional<Spelling> as_old_softmax(const Graph& graph, const Node& node, int64_t opset) {
  const Node* softmax = node.is("Reshape") ? graph.producer(node.operands[0]) : nullptr;
  if (softmax == nullptr || softmax->opaque || !flattens_from_axis(softmax->op_name(), opset)) return std::nullopt;
  const Node* flatten = graph.producer(softmax->operands[0]);
  if (flatten == nullptr || softmax->attributes.integer("axis") != 1) return std::nullopt;
  const std::optional<int64_t> axis = flattening_axis(graph, *flatten);
  if (!axis || !restores_shape(graph, node, flatten->operands[0])) return std::nullopt;
  const std::optional<Shape>& shape = graph.type(flatten->operands[0]).shape;
  if (shape && *axis == std::ssize(*shape)) return std::nullopt;  // which only Flatten allows
  return Spelling{softmax->op, {flatten->operands[0]}, {{"axis", *axis}}};
}

}  // namespace satura
