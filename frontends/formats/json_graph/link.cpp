#include <fmt/format.h>

#include <algorithm>

#include "engine/ir/control_flow.hpp"
#include "frontends/formats/files.hpp"
#include "frontends/formats/json_graph/draft.hpp"
#include "frontends/formats/json_graph/values.hpp"
#include "frontends/formats/node_order.hpp"
#include "frontends/formats/onnx/model.hpp"
#include "rules/rule_set.hpp"

namespace satura {
namespace {

DType own_type_at(const Operator* op, size_t index) {
  return op != nullptr ? own_operand_type(*op, index) : DType::Unknown;
}

class Linker {
 public:
  Linker(const GraphDraft& draft, OperatorSet operators, std::shared_ptr<const Origin> origin)
      : draft_(draft), definers_(draft.names.size(), kUndefined), values_(draft.names.size(), kNoValue) {
    graph_.operators = std::move(operators);
    graph_.origin = std::move(origin);
  }

  Graph link() && {
    graph_.reserve(draft_.names.size() + draft_.numbers.size(), draft_.nodes.size());
    add_declared_values();
    for (const uint32_t index : node_order()) {
      try {
        add_node(draft_.nodes[index]);
      } catch (const Error& error) {
        throw error.at(place_of(index));
      }
    }
    for (const uint32_t output : draft_.outputs) {
      if (definers_[output] == kUndefined) throw undefined(output).at("outputs");
      graph_.add_output(name(output), values_[output]);
    }
    return std::move(graph_);
  }

 private:
  // In definers_, beside the indices of nodes.
  static constexpr uint32_t kUndefined = UINT32_MAX;
  static constexpr uint32_t kDeclared = UINT32_MAX - 1;

  std::string name(uint32_t id) const { return std::string(draft_.names[id]); }

  std::string node_name(uint32_t index) const {
    const auto results = draft_.results(draft_.nodes[index]);
    return results.empty() || results[0] == GraphDraft::kOmitted ? fmt::format("nodes[{}]", index) : name(results[0]);
  }
  std::string place_of(uint32_t index) const { return fmt::format("node \"{}\"", node_name(index)); }

  Error undefined(uint32_t id) const {
    return draft_.names.undefined(draft_.names[id], [this](uint32_t other) { return definers_[other] != kUndefined; });
  }

  void define(uint32_t id, uint32_t definer) {
    if (definers_[id] != kUndefined) throw Error(fmt::format("the name \"{}\" is defined twice", name(id)));
    definers_[id] = definer;
  }

  void add_declared_values() {
    for (const GraphDraft::Input& input : draft_.inputs) {
      define(input.name, kDeclared);
      values_[input.name] = graph_.add_input(name(input.name), input.type, input.fallback);
    }
    for (const GraphDraft::Stored& parameter : draft_.parameters) {
      define(parameter.name, kDeclared);
      values_[parameter.name] = graph_.add_parameter(name(parameter.name), parameter.value);
    }
    for (const GraphDraft::Stored& constant : draft_.constants) {
      define(constant.name, kDeclared);
      values_[constant.name] = graph_.add_constant(constant.value, name(constant.name));
    }
  }

  std::vector<uint32_t> node_order() {
    for (uint32_t index = 0; index < draft_.nodes.size(); ++index) {
      for (const uint32_t result : draft_.results(draft_.nodes[index])) {
        if (result != GraphDraft::kOmitted) define(result, index);
      }
    }
    NodeOrder order;
    for (uint32_t index = 0; index < draft_.nodes.size(); ++index) {
      const GraphDraft::Node& node = draft_.nodes[index];
      order.add_node(node.side_effect ||
                     (node.op != nullptr && may_have_side_effect(node.op->name, node.operand_count)));
      for (const uint32_t operand : draft_.operands(node)) {
        if (operand >= GraphDraft::kOmitted || definers_[operand] == kDeclared) continue;
        if (definers_[operand] == kUndefined) throw undefined(operand).at(place_of(index));
        order.add_read(definers_[operand]);
      }
    }
    return order.sorted([this](uint32_t index) { return node_name(index); });
  }

  // The type that a node's bare numbers take.
  DType shared_type(const GraphDraft::Node& node) const {
    const auto operands = draft_.operands(node);
    for (size_t i = 0; i < operands.size(); ++i) {
      if (operands[i] >= GraphDraft::kOmitted || own_type_at(node.op, i) != DType::Unknown) continue;
      if (const DType dtype = graph_.type(values_[operands[i]]).dtype; size_of(dtype) > 0) return dtype;
    }
    return DType::Float32;
  }

  ValueIds operands_of(const GraphDraft::Node& node) {
    ValueIds operands;
    DType shared = DType::Unknown;
    for (const uint32_t mention : draft_.operands(node)) {
      if (mention < GraphDraft::kNumber) {
        operands.push_back(mention == GraphDraft::kOmitted ? kNoValue : values_[mention]);
        continue;
      }
      if (shared == DType::Unknown) shared = shared_type(node);
      const JsonValue number(&draft_.numbers[mention - GraphDraft::kNumber], nullptr, "inputs");
      const DType fixed = number.is(JsonKind::Boolean) ? DType::Bool : own_type_at(node.op, operands.size());
      operands.push_back(graph_.add_constant(json_scalar(number, fixed != DType::Unknown ? fixed : shared)));
    }
    return operands;
  }

  std::shared_ptr<const Meaning> control_flow_for(const GraphDraft::Details& details, ControlFlow::Kind kind) const {
    std::vector<Graph> bodies;
    bodies.reserve(details.bodies.size());
    for (const GraphDraft& body : details.bodies) {
      bodies.push_back(at_place(fmt::format("bodies[{}]", bodies.size()),
                                [&] { return Linker(body, graph_.operators, graph_.origin).link(); }));
    }
    return ControlFlow::make(kind, std::move(bodies), details.captured);
  }

  std::shared_ptr<const Meaning> meaning_for(const GraphDraft::Details& details) {
    using enum ControlFlow::Kind;
    for (const auto& [name, kind] : {std::pair("If", If), std::pair("Loop", Loop), std::pair("Scan", Scan)}) {
      if (equal_ignoring_case(details.op, name)) return control_flow_for(details, kind);
    }
    if (!details.bodies.empty()) throw Error(R"("bodies" and "captured" are only for If, Loop and Scan)");
    if (const Operator* declared = graph_.operators.find(details.op)) return declared->meaning->shared_from_this();
    auto& function = functions_[details.op + to_string(details.attributes)];
    if (!function && graph_.origin) function = find_local_function(graph_, details.op, details.attributes);
    if (function) return function;
    const std::string advice = suggestion(details.op, graph_.operators.names());
    throw Error(fmt::format(
        "unknown operator \"{:.80}\"{}", details.op,
        advice.empty() ? "; declare it in a rule file, or add \"opaque\": true to pass it through" : advice));
  }

  ValueIds results_of(GraphDraft::Node node) {
    const GraphDraft::Details& details = node.details == GraphDraft::kPlain ? plain_ : draft_.details[node.details];
    if (details.opaque) return graph_.add_opaque(details.opaque, operands_of(node), node.side_effect);
    const std::shared_ptr<const Meaning> meaning = node.op == nullptr ? meaning_for(details) : nullptr;
    if (meaning) node.op = &meaning->entry;
    if (node.op->name == "Constant" && node.operand_count == 0 && node.result_count == 1) {
      return {graph_.add_constant(resolve(*node.op, details.attributes, {}).results[0].value)};
    }
    // A Print whose result nobody wants still has one.
    const size_t result_count = std::max<size_t>(node.result_count, 1);
    return graph_.add_node(*node.op, operands_of(node), details.attributes, result_count, node.side_effect);
  }

  void add_node(const GraphDraft::Node& node) {
    const ValueIds results = results_of(node);
    const auto names = draft_.results(node);
    for (size_t i = 0; i < names.size(); ++i) {
      if (names[i] == GraphDraft::kOmitted) continue;
      values_[names[i]] = results[i];
      graph_.set_name(results[i], name(names[i]));
    }
  }

  const GraphDraft& draft_;
  const GraphDraft::Details plain_;
  Graph graph_;
  std::map<std::string, std::shared_ptr<const Meaning>> functions_;
  std::vector<uint32_t> definers_;  // by name
  std::vector<ValueId> values_;     // by name
};

}  // namespace

Graph link_draft(const GraphDraft& draft, const OperatorSet& operators) {
  OperatorSet all = operators;
  if (!draft.declarations.empty()) all.add(RuleSet().add(draft.declarations, "operators").operators());
  return Linker(draft, std::move(all), draft.origin).link();
}

}  // namespace satura
