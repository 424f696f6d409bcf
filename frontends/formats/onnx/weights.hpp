#pragma once

#include <string>
#include <unordered_map>
#include <vector>

#include "frontends/formats/onnx/origin.hpp"
#include "frontends/formats/onnx/storage.hpp"
#include "frontends/formats/value_names.hpp"

namespace satura {

// Adds a graph's tensors to the model being written. Constants come when they are first read, so that none is unused,
// and equal ones come once.
class WeightWriter {
 public:
  WeightWriter(const Graph& graph, const OriginIndex& origin, int64_t opset, ValueNames& names, SplitModel& split);

  // The name under which the model holds a constant. May add a node.
  std::string constant(ValueId id);
  std::string constant(const Tensor& tensor) { return pooled(tensor, names_.fresh("c"), false); }
  // A weight that whoever runs the model may override.
  void add_default(const std::string& name, const Tensor& tensor) { add_initializer(name, tensor); }
  // One that no Tensor can hold, from its opaque node.
  void add_foreign(const std::string& name, onnx::NodeProto& holder);

  // The initializers that IR version 3 needs among the inputs.
  const std::vector<std::pair<std::string, Type>>& to_declare() const { return to_declare_; }

 private:
  struct TensorHash {
    size_t operator()(const Tensor& tensor) const { return tensor.hash(); }
  };

  void add_constant(const std::string& name, const Tensor& tensor, bool is_output);
  std::string pooled(const Tensor& tensor, const std::string& name, bool is_output);
  void add_initializer(const std::string& name, const Tensor& tensor);
  onnx::NodeProto& add_node(const char* op, const std::string& name);

  const Graph& graph_;
  const OriginIndex& origin_;
  const int64_t opset_;
  ValueNames& names_;
  SplitModel& split_;
  size_t compact_from_;  // the bytes from which a uniform constant is written as a ConstantOfShape
  std::vector<bool> is_output_;
  std::unordered_map<Tensor, std::string, TensorHash> pool_;
  std::unordered_map<ValueId, std::string> written_;
  std::vector<std::pair<std::string, Type>> to_declare_;
};

}  // namespace satura
