#pragma once

#include <functional>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "frontends/formats/onnx/protos.hpp"

// What lies inside a node's graph attributes, at any depth. These recurse, as deep as parse_message allows.
namespace satura {

// Visits the node's own subgraphs, not those inside them.
void for_each_subgraph(onnx::NodeProto& node, const std::function<void(onnx::GraphProto&)>& visit);

// Visits the node, and then every node inside it.
void for_each_node_within(onnx::NodeProto& node, const std::function<void(onnx::NodeProto&)>& visit);
// Visits the names of the graph's own inputs, weights and results.
void for_each_definition(const onnx::GraphProto& graph, const std::function<void(const std::string&)>& visit);

// The names of the outer values that the subgraphs read, each once, in the order met.
std::vector<std::string> captures_of(onnx::NodeProto& node);
void rename_captures(onnx::NodeProto& node, const std::map<std::string, std::string>& new_names);
// Appends the names that the subgraphs define.
void collect_inner_names(onnx::NodeProto& node, std::vector<std::string>& names);

// Finds the nodes that draw random numbers, be it in a subgraph or in a function of the model.
class RandomNodes {
 public:
  RandomNodes(onnx::ModelProto& model, int64_t opset);
  bool contains(onnx::NodeProto& node) const;

 private:
  using Callee = std::pair<std::string, std::string>;  // domain and name

  bool draws_itself(const onnx::NodeProto& node) const;

  int64_t opset_;
  std::set<Callee> functions_;
};

}  // namespace satura
