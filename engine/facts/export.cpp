// From a choice of a TensorEGraph's nodes to a Graph.

#include <stdexcept>
#include <unordered_map>

#include "engine/facts/tensor_egraph.hpp"

namespace satura {
namespace {

class Exporter {
 public:
  Exporter(const TensorEGraph& tensors, const Pool<Tensor>& constants, const NodeChoice& choice)
      : tensors_(tensors),
        egraph_(tensors.egraph()),
        constants_(constants),
        choice_(choice),
        values_(egraph_.class_bound(), kNoValue),
        states_(egraph_.class_bound(), State::Unseen) {}

  Graph build() {
    const Graph& source = tensors_.source();
    graph_.origin = source.origin;
    graph_.operators = source.operators;
    for (const ValueId id : source.inputs()) {
      declared_[id] = graph_.add_input(source[id].name, source.type(id), source[id].initial);
    }
    for (const ValueId id : source.parameters())
      declared_[id] = graph_.add_parameter(source[id].name, source[id].initial);
    for (const auto& root : tensors_.roots()) {
      const ClassId id = egraph_.find(root.id);
      emit_from(id);
      if (!results_.contains(id)) graph_.add_output(root.name, values_[index_of(id)]);
    }
    return std::move(graph_);
  }

 private:
  enum class State : uint8_t { Unseen, Open, Emitted };

  NodeId node_of(ClassId id) const { return choice_[index_of(id)]; }

  void emit_from(ClassId root) {
    std::vector<std::pair<ClassId, size_t>> path;  // each open class, and its next child
    const auto open = [&](ClassId id) {
      State& state = states_[index_of(id)];
      if (state == State::Emitted || tensors_.is_omitted(id)) return;
      if (state == State::Open) throw std::logic_error("the choice has a cycle");
      state = State::Open;
      path.emplace_back(id, 0);
    };
    open(root);
    while (!path.empty()) {
      const ClassId id = path.back().first;
      const auto children = egraph_.children(node_of(id));
      if (const size_t next = path.back().second++; next < children.size()) {
        open(egraph_.find(children[next]));
        continue;
      }
      values_[index_of(id)] = emit(id, node_of(id));
      states_[index_of(id)] = State::Emitted;
      path.pop_back();
    }
  }

  ValueId emit(ClassId id, NodeId node) {
    const uint32_t payload = egraph_.payload(node);
    ValueIds operands;
    for (const ClassId child : egraph_.children(node)) operands.push_back(values_[index_of(egraph_.find(child))]);
    switch (tensors_.kind(node)) {
      case NodeKind::Declared: return declared_.at(ValueId{payload});
      case NodeKind::Literal: return graph_.add_constant(constants_[payload], std::string(tensors_.name(id)));
      case NodeKind::Omitted: return kNoValue;
      case NodeKind::Pinned:
        results_[id] = graph_.add_like(tensors_.source().nodes()[payload], std::move(operands));
        return kNoValue;
      case NodeKind::Tuple:
        results_[id] = graph_.add_node(*tensors_.op(node), std::move(operands), tensors_.attributes(node),
                                       tensors_.result_count(node));
        return kNoValue;
      case NodeKind::Result: return named(id, results_.at(egraph_.find(egraph_.children(node)[0]))[payload]);
      case NodeKind::Operator: break;
    }
    const Operator& op = *tensors_.op(node);
    if (op.name == "Assume") return operands[0];
    return named(id, graph_.add_node(op, std::move(operands), tensors_.attributes(node))[0]);
  }

  ValueId named(ClassId id, ValueId value) {
    graph_.set_name(value, std::string(tensors_.name(id)));
    return value;
  }

  const TensorEGraph& tensors_;
  const EGraph& egraph_;
  const Pool<Tensor>& constants_;
  const NodeChoice& choice_;
  Graph graph_;
  std::vector<ValueId> values_;
  std::vector<State> states_;
  std::unordered_map<ValueId, ValueId> declared_;
  std::unordered_map<ClassId, ValueIds> results_;
};

}  // namespace

NodeChoice TensorEGraph::complete(const NodeChoice& choice) const {
  NodeChoice reached(egraph_.class_bound(), kNoNode);
  std::vector<ClassId> pending;
  pending.reserve(roots_.size());
  for (const Root& root : roots_) pending.push_back(root.id);
  while (!pending.empty()) {
    const ClassId id = egraph_.find(pending.back());
    pending.pop_back();
    NodeId& node = reached[index_of(id)];
    if (node != kNoNode) continue;
    node = is_omitted(id)              ? *egraph_.nodes(id).begin()
           : definition(id) != kNoNode ? definition(id)
                                       : choice[index_of(id)];
    if (node == kNoNode) throw std::logic_error("the choice leaves out a class that is needed");
    pending.insert(pending.end(), egraph_.children(node).begin(), egraph_.children(node).end());
  }
  return reached;
}

Graph TensorEGraph::to_graph(const NodeChoice& choice) const {
  return Exporter(*this, constants_, complete(choice)).build();
}

// A node's children were made before it, so by induction the first nodes of their classes are older still. Dead nodes
// count too, since the survivor of two alike may be the younger.
NodeChoice TensorEGraph::first_choice() const {
  NodeChoice choice(egraph_.class_bound(), kNoNode);
  for (auto node = static_cast<uint32_t>(egraph_.node_bound()); node-- > 0;) {
    choice[index_of(egraph_.class_of(NodeId{node}))] = NodeId{node};
  }
  return choice;
}

}  // namespace satura
