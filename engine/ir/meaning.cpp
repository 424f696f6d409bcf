#include "engine/ir/meaning.hpp"

#include <algorithm>

#include "engine/ir/interpreter.hpp"
#include "engine/ir/misuse.hpp"
#include "engine/ir/symbolic.hpp"

namespace satura {
namespace {

OperandInfos span_of(const SmallVector<const Info*, 4>& infos) { return {infos.data(), infos.size()}; }

}  // namespace

void Meaning::infer(OperandInfos operands, Resolved& use) const {
  const std::optional<Graph> graph = body(use.attributes, operands, use.results.size());
  if (!graph) return;
  use.side_effect = std::ranges::any_of(graph->nodes(), &Node::side_effect);
  for (size_t i = 0; i < use.results.size(); ++i) use.results[i] = (*graph)[graph->outputs()[i].value].info;
}

// A body that waits for an operand's value will be there by the time that it is evaluated.
bool Meaning::can_evaluate(const Attributes& attributes, OperandInfos operands) const {
  const std::optional<Graph> graph = body(attributes, operands, 1);
  return !graph || std::ranges::all_of(graph->nodes(), [&](const Node& node) {
    return node.op != nullptr &&
           satura::can_evaluate(*node.op, node.attributes, span_of(graph->operand_infos(node.operands)));
  });
}

std::vector<Tensor> Meaning::evaluate(const Attributes& attributes, OperandInfos operands, size_t result_count) const {
  const std::optional<Graph> graph = body(attributes, operands, result_count);
  if (!graph) misuse("has no meaning for these operands");
  Feeds feeds;
  for (size_t i = 0; i < operands.size(); ++i) {
    if (operands[i] != nullptr) feeds.emplace((*graph)[graph->inputs()[i]].name, operands[i]->value);
  }
  return interpret(*graph, feeds);
}

double Meaning::flops(const Attributes& attributes, OperandInfos operands) const {
  std::optional<Graph> graph;
  try {
    graph = body(attributes, operands, 1);
  } catch (const Error&) {  // nominal sizes need not fit each other
  }
  return graph ? graph_flops(*graph) : 0;
}

double graph_flops(const Graph& graph) {
  double total = 0;
  for (const Node& node : graph.nodes()) {
    const auto is_static = [&](ValueId id) { return id == kNoValue || graph.type(id).is_static(); };
    if (node.op == nullptr || !is_static(node.results[0]) || !std::ranges::all_of(node.operands, is_static)) continue;
    total += flops(*node.op, node.attributes, span_of(graph.operand_infos(node.operands)),
                   *graph.type(node.results[0]).shape);
  }
  return total;
}

ValueIds add_operands(Graph& body, OperandInfos operands) {
  ValueIds values;
  for (const Info* operand : operands) {
    const ValueId input = body.add_input(std::to_string(values.size()), operand != nullptr ? operand->type : Type());
    const bool known = operand != nullptr && operand->value && operand->value.size() <= kModestOperand;
    values.push_back(known ? body.add_constant(operand->value) : operand != nullptr ? input : kNoValue);
  }
  return values;
}

ValueIds splice(Graph& graph, const Graph& body, const ValueIds& operands) {
  std::vector<ValueId> copies(body.values().size(), kNoValue);
  for (size_t i = 0; i < std::min(operands.size(), body.inputs().size()); ++i) {
    copies[index_of(body.inputs()[i])] = operands[i];
  }
  const auto copy_of = [&](ValueId id) {
    if (id == kNoValue) return id;
    ValueId& copy = copies[index_of(id)];
    if (copy == kNoValue && body[id].kind == ValueKind::Constant) copy = graph.add_constant(body[id].info.value);
    return copy;
  };
  for (const Node& node : body.nodes()) {
    ValueIds read;
    for (const ValueId operand : node.operands) read.push_back(copy_of(operand));
    const ValueIds results = graph.add_like(node, std::move(read));
    for (size_t i = 0; i < results.size(); ++i) copies[index_of(node.results[i])] = results[i];
  }
  ValueIds outputs;
  for (const Output& output : body.outputs()) outputs.push_back(copy_of(output.value));
  return outputs;
}

}  // namespace satura
