#pragma once

#include <string>
#include <string_view>
#include <unordered_map>

#include "engine/ir/graph.hpp"
#include "frontends/formats/onnx/protos.hpp"

// Origin::onnx is the model that was read, with two changes to its graph:
//  - a node is left only if it has a name or metadata, and keeps only those, its operator and its first output;
//  - a weight that became a Tensor has no elements. One without a name says that the model had external data.
namespace satura {

// `model` has given up its weights.
Origin make_origin(onnx::ModelProto& model, int64_t opset, bool had_external_data);

// What the writer asks of an Origin. Look-ups give null for what the model did not have.
class OriginIndex {
 public:
  // Without an origin, the model is an empty one. Throws Error.
  explicit OriginIndex(const Origin* origin);
  OriginIndex(const OriginIndex&) = delete;
  OriginIndex& operator=(const OriginIndex&) = delete;

  // The model with nothing in its graph but the graph's own metadata.
  const onnx::ModelProto& frame() const { return frame_; }
  const onnx::GraphProto& graph() const { return graph_; }
  bool had_external_data() const { return weight("") != nullptr; }
  // Of the weights and Constant nodes that the model had.
  uint64_t weight_bytes() const { return weight_bytes_; }

  const onnx::ValueInfoProto* input(std::string_view name) const { return find(inputs_, name); }
  // An output's declaration, or else an entry of value_info.
  const onnx::ValueInfoProto* result(std::string_view name) const { return find(results_, name); }
  const onnx::NodeProto* producer(std::string_view name) const { return find(producers_, name); }
  const onnx::TensorProto* weight(std::string_view name) const { return find(weights_, name); }

 private:
  template <class Proto>
  using Index = std::unordered_map<std::string_view, const Proto*>;

  template <class Proto>
  static const Proto* find(const Index<Proto>& index, std::string_view name) {
    const auto found = index.find(name);
    return found != index.end() ? found->second : nullptr;
  }

  onnx::ModelProto frame_;
  onnx::GraphProto graph_;
  uint64_t weight_bytes_ = 0;
  Index<onnx::ValueInfoProto> inputs_;
  Index<onnx::ValueInfoProto> results_;
  Index<onnx::NodeProto> producers_;
  Index<onnx::TensorProto> weights_;
};

}  // namespace satura
