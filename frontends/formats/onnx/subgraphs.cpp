#include "frontends/formats/onnx/subgraphs.hpp"

#include <algorithm>
#include <unordered_map>

#include "frontends/formats/node_order.hpp"

namespace satura {
namespace {

// Visits each mention of a name that no subgraph around it defines.
class CaptureWalk {
 public:
  explicit CaptureWalk(std::function<void(std::string&)> visit) : visit_(std::move(visit)) {}

  void walk(onnx::NodeProto& node) {
    for_each_subgraph(node, [&](onnx::GraphProto& graph) {
      for_each_definition(graph, [&](const std::string& name) { ++definitions_[name]; });
      for (onnx::NodeProto& inner : *graph.mutable_node()) {
        for (std::string& input : *inner.mutable_input()) mention(input);
        walk(inner);
      }
      for (onnx::ValueInfoProto& output : *graph.mutable_output()) mention(*output.mutable_name());
      for_each_definition(graph, [&](const std::string& name) { --definitions_[name]; });
    });
  }

 private:
  void mention(std::string& name) {
    if (!name.empty() && definitions_[name] == 0) visit_(name);
  }

  std::function<void(std::string&)> visit_;
  std::unordered_map<std::string, int> definitions_;
};

}  // namespace

void for_each_definition(const onnx::GraphProto& graph, const std::function<void(const std::string&)>& visit) {
  for (const auto& input : graph.input()) visit(input.name());
  for (const auto& tensor : graph.initializer()) visit(tensor.name());
  for (const auto& tensor : graph.sparse_initializer()) visit(tensor.values().name());
  for (const auto& node : graph.node()) {
    for (const std::string& output : node.output()) visit(output);
  }
}

void for_each_node_within(onnx::NodeProto& node, const std::function<void(onnx::NodeProto&)>& visit) {
  visit(node);
  for_each_subgraph(node, [&](onnx::GraphProto& graph) {
    for (onnx::NodeProto& inner : *graph.mutable_node()) for_each_node_within(inner, visit);
  });
}

void for_each_subgraph(onnx::NodeProto& node, const std::function<void(onnx::GraphProto&)>& visit) {
  for (onnx::AttributeProto& attribute : *node.mutable_attribute()) {
    if (attribute.has_g()) visit(*attribute.mutable_g());
    for (onnx::GraphProto& graph : *attribute.mutable_graphs()) visit(graph);
  }
}

std::vector<std::string> captures_of(onnx::NodeProto& node) {
  std::vector<std::string> captures;
  std::set<std::string> seen;
  CaptureWalk([&](const std::string& name) {
    if (seen.insert(name).second) captures.push_back(name);
  }).walk(node);
  return captures;
}

void rename_captures(onnx::NodeProto& node, const std::map<std::string, std::string>& new_names) {
  CaptureWalk([&](std::string& name) {
    if (const auto found = new_names.find(name); found != new_names.end()) name = found->second;
  }).walk(node);
}

void collect_inner_names(onnx::NodeProto& node, std::vector<std::string>& names) {
  for_each_subgraph(node, [&](onnx::GraphProto& graph) {
    for_each_definition(graph, [&](const std::string& name) { names.push_back(name); });
    for (onnx::NodeProto& inner : *graph.mutable_node()) collect_inner_names(inner, names);
  });
}

RandomNodes::RandomNodes(onnx::ModelProto& model, int64_t opset) : opset_(opset) {
  std::multimap<Callee, Callee> callers;
  std::vector<Callee> pending;
  for (onnx::FunctionProto& function : *model.mutable_functions()) {
    const Callee caller{function.domain(), function.name()};
    for (onnx::NodeProto& node : *function.mutable_node()) {
      for_each_node_within(node, [&](const onnx::NodeProto& inner) {
        callers.emplace(Callee{inner.domain(), inner.op_type()}, caller);
        if (draws_itself(inner)) pending.push_back(caller);
      });
    }
  }
  while (!pending.empty()) {
    const auto [function, is_new] = functions_.insert(pending.back());
    pending.pop_back();
    if (!is_new) continue;
    for (auto [at, end] = callers.equal_range(*function); at != end; ++at) pending.push_back(at->second);
  }
}

bool RandomNodes::draws_itself(const onnx::NodeProto& node) const {
  if (!is_standard_domain(node.domain())) return false;
  if (node.op_type() != "Dropout" || opset_ >= 7) return may_have_side_effect(node.op_type(), node.input_size());
  return std::none_of(node.attribute().begin(), node.attribute().end(),
                      [](const auto& attribute) { return attribute.name() == "is_test" && attribute.i() != 0; });
}

bool RandomNodes::contains(onnx::NodeProto& node) const {
  bool found = false;
  for_each_node_within(node, [&](const onnx::NodeProto& inner) {
    found = found || draws_itself(inner) || functions_.contains({inner.domain(), inner.op_type()});
  });
  return found;
}

}  // namespace satura
