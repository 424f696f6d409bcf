#pragma once

#include <functional>
#include <set>

#include "engine/ir/graph.hpp"
#include "frontends/formats/onnx/protos.hpp"

namespace satura {

// The graph with each use that these opsets lack written in other operators. Nothing if there is no such use.
std::optional<Graph> spelled_for(const Graph& graph, const OpsetImports& imports);

// Writes the nodes of known operators: the bodies of If, Loop and Scan as subgraphs, and those of a user's operators as
// functions of the model.
class NodeWriter {
 public:
  struct Names {
    std::function<std::string(ValueId)> value;
    std::function<std::string(const Tensor&)> constant;
    std::function<std::string()> fresh;
    std::function<std::string(const Tensor&)> weight;  // holds a body's large constant outside; may be empty
  };

  NodeWriter(onnx::ModelProto& model, OpsetImports imports) : model_(model), imports_(std::move(imports)) {}

  // Sets the operator, the inputs, the outputs and the attributes. Throws NeedsNewerOpset.
  void fill(onnx::NodeProto& proto, const Graph& graph, const Node& node, const Names& names);
  // Of all nodes so far.
  const std::set<std::string>& domains() const { return domains_; }

 private:
  using NodeProtos = google::protobuf::RepeatedPtrField<onnx::NodeProto>;

  int64_t opset_of(std::string_view domain) const;
  // Returns the names of the outputs.
  std::vector<std::string> write_body(const Graph& body, std::span<const std::string> inputs, const Names& outer,
                                      NodeProtos& nodes);
  void add_subgraphs(onnx::NodeProto& proto, const Graph& graph, const Node& node, const Names& names);
  // Returns the overload, which tells apart the functions of one operator whose bodies differ.
  std::string add_function(const Graph& graph, const Node& node);

  onnx::ModelProto& model_;
  OpsetImports imports_;
  std::set<std::string> domains_;
  std::map<std::string, std::string> overloads_;  // by the function's bytes
};

}  // namespace satura
