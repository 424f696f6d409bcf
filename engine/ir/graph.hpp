#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <set>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "engine/ir/operator_set.hpp"

namespace satura {

enum class ValueId : uint32_t {};
// An omitted optional operand or result.
inline constexpr ValueId kNoValue{UINT32_MAX};
constexpr size_t index_of(ValueId id) { return static_cast<size_t>(id); }
using ValueIds = SmallVector<ValueId, 2>;

enum class ValueKind : uint8_t { Input, Parameter, Constant, Result };

struct Value {
  ValueKind kind;
  uint32_t producer = 0;  // of a Result: its node's index
  std::string name;       // inputs and parameters have unique names; for others it is a hint, and may be empty
  Info info;              // a Constant's elements are info.value
  Tensor initial;         // a Parameter's starting value, or the default of an Input that has one
};

// An operator that the table does not know. It is written back as it came.
struct Opaque {
  // An initializer that no Tensor can hold travels as a node of this domain, with the tensor as its attribute.
  static constexpr std::string_view kInitializerDomain = "satura.initializer";

  std::string domain;
  std::string op_type;
  Attributes attributes;  // of a node from a JSON graph
  std::string onnx;       // of a node from an ONNX model: its serialized NodeProto
  // The names by which its subgraphs read outer values. These values are the node's last operands.
  std::vector<std::string> captures;
  // One for each result, as far as declared. A model's shapes are only hints, which the results' types leave out.
  std::vector<Type> result_types;
  std::string refusal;  // where the operator is known: what it holds against this use
};

struct Node {
  const Operator* op = nullptr;  // null for an opaque node
  std::shared_ptr<const Opaque> opaque;
  Attributes attributes;
  ValueIds operands;
  ValueIds results;
  bool side_effect = false;  // never removed, merged, folded, or reordered among its kind
  bool disputed = false;     // as in Resolved

  std::string_view op_name() const { return op != nullptr ? op->name : std::string_view(opaque->op_type); }
  bool is(std::string_view name) const { return op != nullptr && op->name == name; }
};

struct Output {
  std::string name;
  ValueId value;
};

// What an ONNX file held beside its computation, kept so that it can be written back.
struct Origin {
  int64_t opset = 20;
  std::string onnx;  // the serialized ModelProto, less its nodes and weights
};

// A compute graph. It only grows, so its nodes are always in topological order, checked and in normal form.
class Graph {
 public:
  ValueId add_input(std::string name, Type type, Tensor fallback = {});
  ValueId add_parameter(std::string name, Tensor initial);
  ValueId add_constant(Tensor value, std::string name = {});
  // These resolve the node and throw Error if it is ill-formed.
  ValueId add(std::string_view op, ValueIds operands, Attributes attributes = {});
  ValueIds add_node(const Operator& op, ValueIds operands, Attributes attributes = {}, size_t result_count = 1,
                    bool side_effect = false);
  ValueIds add_opaque(std::shared_ptr<const Opaque> opaque, ValueIds operands, bool side_effect = false);
  // A node like `node`, which may belong to another graph, on other operands.
  ValueIds add_like(const Node& node, ValueIds operands);
  void add_output(std::string name, ValueId value);
  void set_name(ValueId value, std::string name);
  // Makes room for this many in all.
  void reserve(size_t values, size_t nodes);

  const Value& operator[](ValueId id) const { return values_[index_of(id)]; }
  const Type& type(ValueId id) const { return (*this)[id].info.type; }
  // The node that computes `id`; null for an input, a parameter or a constant.
  const Node* producer(ValueId id) const;
  SmallVector<const Info*, 4> operand_infos(const ValueIds& operands) const;

  // May hold constants that nothing reads.
  std::span<const Value> values() const { return values_; }
  std::span<const Node> nodes() const { return nodes_; }
  std::span<const ValueId> inputs() const { return inputs_; }
  std::span<const ValueId> parameters() const { return parameters_; }
  std::span<const Output> outputs() const { return outputs_; }

  std::shared_ptr<const Origin> origin;  // null unless read from ONNX
  OperatorSet operators;                 // what `add` finds by name
  // The values that `specialize` assumed for these inputs. The graph is right for no others.
  std::map<std::string, Tensor, std::less<>> fixed_inputs;

 private:
  ValueId add_value(Value value);
  ValueIds append(Node node, std::span<Info> results);

  std::vector<Value> values_;
  std::vector<Node> nodes_;
  std::vector<ValueId> inputs_;
  std::vector<ValueId> parameters_;
  std::vector<Output> outputs_;
  std::set<std::shared_ptr<const Meaning>> meanings_;  // of the nodes' operators
};

// The place of one of the graph's nodes in a message: `node "h"`, or `node 7` if its results have no name.
std::string describe(const Graph& graph, const Node& node);

}  // namespace satura
