#include "engine/ir/meaning.hpp"

#include <algorithm>

#include "engine/ir/interpreter.hpp"
#include "engine/ir/misuse.hpp"
#include "engine/ir/symbolic.hpp"

namespace satura {
namespace {

OperandInfos span_of(const SmallVector<const Info*, 4>& infos) { return {infos.data(), infos.size()}; }

}  // namespace

bool Meaning::reads_value(size_t, const Info& operand) const { return operand.value.size() <= kSmallResult; }

Outline Meaning::outline(const Attributes& attributes, OperandInfos operands, size_t result_count) const {
  return {attributes, operands, result_count, [&](size_t index, const Info& info) { return reads_value(index, info); }};
}

std::shared_ptr<const Graph> Meaning::body(const Attributes& attributes, OperandInfos operands,
                                           size_t result_count) const {
  return bodies_.find_or(outline(attributes, operands, result_count), [&](OperandInfos outlined) {
    std::optional<Graph> graph = make_body(attributes, outlined, result_count);
    return graph ? std::make_shared<const Graph>(std::move(*graph)) : nullptr;
  });
}

void Meaning::infer(OperandInfos operands, Resolved& use) const {
  const auto graph = body(use.attributes, operands, use.results.size());
  if (!graph) return;
  use.side_effect = std::ranges::any_of(graph->nodes(), &Node::side_effect);
  for (size_t i = 0; i < use.results.size(); ++i) use.results[i] = (*graph)[graph->outputs()[i].value].info;
}

// A body that waits for an operand's value will be there by the time that it is evaluated.
bool Meaning::can_evaluate(const Attributes& attributes, OperandInfos operands) const {
  try {
    const auto graph = body(attributes, operands, 1);
    return !graph || satura::can_evaluate(*graph);
  } catch (const Error&) {  // evaluation says why
    return true;
  }
}

bool can_evaluate(const Graph& graph) {
  return std::ranges::all_of(graph.nodes(), [&](const Node& node) {
    const auto infos = graph.operand_infos(node.operands);
    const auto untyped = [](const Info* info) { return info != nullptr && info->type.dtype == DType::Unknown; };
    return node.op != nullptr &&
           (std::ranges::any_of(infos, untyped) || can_evaluate(*node.op, node.attributes, span_of(infos)));
  });
}

std::vector<Tensor> Meaning::evaluate(const Attributes& attributes, OperandInfos operands, size_t result_count) const {
  const auto graph = body(attributes, operands, result_count);
  if (!graph) misuse("has no meaning for these operands");
  Feeds feeds;
  for (size_t i = 0; i < operands.size(); ++i) {
    if (operands[i] != nullptr) feeds.emplace((*graph)[graph->inputs()[i]].name, operands[i]->value);
  }
  return interpret(*graph, feeds);
}

double Meaning::flops(const Attributes& attributes, OperandInfos operands) const {
  std::shared_ptr<const Graph> graph;
  try {
    graph = body(attributes, operands, 1);
  } catch (const Error&) {  // nominal sizes need not fit each other
  }
  return graph ? graph_flops(*graph) : 0;
}

std::vector<std::string> declarations_of(const Graph& graph) {
  std::vector<std::string> all;
  std::set<const Operator*> seen;
  for (const Node& node : graph.nodes()) {
    if (node.op == nullptr || node.op->meaning == nullptr || !seen.insert(node.op).second) continue;
    for (std::string& text : node.op->meaning->declarations()) {
      if (std::ranges::count(all, text) == 0) all.push_back(std::move(text));
    }
  }
  return all;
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
    const bool known = operand != nullptr && operand->value;
    values.push_back(known ? body.add_constant(operand->value) : operand != nullptr ? input : kNoValue);
  }
  return values;
}

ValueIds splice(Graph& graph, const Graph& body, const ValueIds& operands,
                const std::function<ValueIds(const Node&, const ValueIds&)>& add_node) {
  std::vector<ValueId> copies(body.values().size(), kNoValue);
  for (size_t i = 0; i < std::min(operands.size(), body.inputs().size()); ++i) {
    copies[index_of(body.inputs()[i])] = operands[i];
  }
  const auto copy_of = [&](ValueId id) {
    if (id == kNoValue) return id;
    ValueId& copy = copies[index_of(id)];
    if (copy == kNoValue && body[id].kind == ValueKind::Constant)
      copy = graph.add_constant(body[id].info.value, body[id].name);
    return copy;
  };
  for (const Node& node : body.nodes()) {
    ValueIds read;
    for (const ValueId operand : node.operands) read.push_back(copy_of(operand));
    const ValueIds results = add_node ? add_node(node, read) : graph.add_like(node, std::move(read));
    for (size_t i = 0; i < results.size(); ++i) {
      copies[index_of(node.results[i])] = results[i];
      if (graph[results[i]].name.empty()) graph.set_name(results[i], body[node.results[i]].name);
    }
  }
  ValueIds outputs;
  for (const Output& output : body.outputs()) outputs.push_back(copy_of(output.value));
  return outputs;
}

}  // namespace satura
