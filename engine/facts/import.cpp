// From a Graph to a TensorEGraph.

#include "engine/facts/tensor_egraph.hpp"
#include "engine/ir/transform.hpp"

namespace satura {
namespace {

// Whether the node can stand in the e-graph as a plain operator with one result.
bool is_plain(const Node& node, const std::vector<bool>& live) {
  if (node.op == nullptr || node.side_effect || node.results.empty() || node.results[0] == kNoValue) return false;
  if (node.results.size() == 1) return true;
  const bool others_optional = node.is("Dropout") || node.is("LayerNormalization") || node.is("MaxPool");
  return others_optional && std::none_of(node.results.begin() + 1, node.results.end(),
                                         [&](ValueId result) { return result != kNoValue && live[index_of(result)]; });
}

}  // namespace

ClassId TensorEGraph::import_operand(ValueId value) {
  if (value == kNoValue) return omitted_;
  ClassId& id = classes_of_values_[index_of(value)];
  if (id == kNoClass) id = add(draft((*source_)[value].info.value));
  return id;
}

void TensorEGraph::import_node(const Node& node, size_t index, const std::vector<bool>& live) {
  if (is_plain(node, live)) {
    std::vector<Term> operands;
    for (const ValueId operand : node.operands) operands.push_back({import_operand(operand)});
    classes_of_values_[index_of(node.results[0])] = add(draft(*node.op, node.attributes, std::move(operands)));
    return;
  }
  std::vector<ClassId> children;
  for (const ValueId operand : node.operands) children.push_back(import_operand(operand));
  const ClassId pinned = add_leaf(NodeKind::Pinned, index, {}, children);
  if (node.side_effect) roots_.push_back({"", pinned});
  for (size_t i = 0; i < node.results.size(); ++i) {
    const ValueId result = node.results[i];
    if (result == kNoValue || !live[index_of(result)]) continue;
    const Info& info = (*source_)[result].info;
    classes_of_values_[index_of(result)] = info.value && !node.side_effect
                                               ? add(draft(info.value))
                                               : add_leaf(NodeKind::Result, i, {.info = {info.type}}, {&pinned, 1});
  }
}

// Hashconsing may give several values one class. It is inner only if each of them is.
void TensorEGraph::mark_inner_classes(const std::vector<bool>& live) {
  const Graph& graph = *source_;
  std::vector<uint8_t> foreign_or_repeated(graph.values().size());
  std::vector<bool> read(graph.values().size());
  for (const Node& node : graph.nodes()) {
    if (!is_live(node, live)) continue;
    for (const ValueId operand : node.operands) {
      if (operand == kNoValue) continue;
      const Node* producer = graph.producer(operand);
      const bool alike = producer != nullptr && node.op != nullptr && producer->op == node.op;
      foreign_or_repeated[index_of(operand)] |= static_cast<uint8_t>(!alike || read[index_of(operand)]);
      read[index_of(operand)] = true;
    }
  }
  for (const Output& output : graph.outputs()) foreign_or_repeated[index_of(output.value)] = 1;
  for (size_t value = 0; value < graph.values().size(); ++value) {
    if (classes_of_values_[value] == kNoClass) continue;
    ClassData& known = data(classes_of_values_[value]);
    const bool first = known.source == kNoValue;
    if (first) known.source = ValueId{static_cast<uint32_t>(value)};
    known.inner = (first || known.inner) && foreign_or_repeated[value] == 0;
  }
}

void TensorEGraph::mark_watched_classes() {
  for (auto number = static_cast<uint32_t>(egraph_.node_bound()); number-- > 0;) {
    const NodeId node{number};
    const auto children = egraph_.children(node);
    if (op(node) == nullptr || children.empty()) continue;
    const ClassId id = egraph_.class_of(node);
    const auto operands = operand_facts(node);
    for (size_t i = 0; i < children.size(); ++i) {
      Watch& own = data(children[i]).watch;
      own = std::max(
          own, watch_on_operand(*op(node), {operands.data(), operands.size()}, i, facts(id).type().dtype, watch(id)));
    }
  }
}

void TensorEGraph::import_graph() {
  const Graph& graph = *source_;
  const std::vector<bool> live = live_values(graph);
  classes_of_values_.assign(graph.values().size(), kNoClass);
  omitted_ = add_leaf(NodeKind::Omitted, 0, {});
  for (const auto& [declared, stage] :
       {std::pair(graph.inputs(), Stage::Input), std::pair(graph.parameters(), Stage::Parameter)}) {
    for (const ValueId value : declared) {
      classes_of_values_[index_of(value)] =
          add_leaf(NodeKind::Declared, index_of(value), {.info = {graph.type(value)}, .stage = stage});
    }
  }
  for (size_t index = 0; index < graph.nodes().size(); ++index) {
    const Node& node = graph.nodes()[index];
    if (is_live(node, live)) import_node(node, index, live);
  }
  for (const Output& output : graph.outputs()) add_output(output.name, import_operand(output.value));
  mark_inner_classes(live);
  mark_watched_classes();
  egraph_.rebuild();
}

}  // namespace satura
