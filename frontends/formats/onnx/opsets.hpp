#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "engine/ir/error.hpp"
#include "engine/ir/graph.hpp"

// Between the operator table's form of an operator and its form at each of ONNX's opsets.
namespace satura {

inline constexpr int64_t kTableOpset = 20;
inline constexpr int64_t kNewestOpset = 26;

// An operator as some opset spells it.
struct Spelling {  // NOLINT(bugprone-exception-escape): Boost's small_vector moves without throwing
  const Operator* op;
  ValueIds operands;
  Attributes attributes;
  size_t result_count = 1;
};

// Adds the nodes that mean the same. Nothing if the table cannot say it; throws Error if it is ill-formed.
std::optional<ValueIds> add_from_opset(Graph& graph, int64_t opset, Spelling spelling);

// The graph with each operator that `opset` lacks, Satura's own too, written out in those that it has, and no dead
// code. It is only for writing: its Softmax has the meaning of `opset`.
Graph decomposed_for_opset(const Graph& graph, int64_t opset);
// For a node of such a graph. Defaults are left out. Throws NeedsNewerOpset.
Spelling spelling_at_opset(const Graph& graph, const Node& node, int64_t opset);

class NeedsNewerOpset : public Error {
 public:
  using Error::Error;
};

// The history of the operators, which both directions share.

// Whether ONNX has `op` at `opset` in a form that we convert.
bool is_in_opset(std::string_view op, int64_t opset);
// The opset that gave `op` this attribute.
int64_t attribute_since(std::string_view op, std::string_view attribute);
// The arithmetic and logic of two operands, which before opset 7 broadcast only on request, and only the second.
bool has_broadcast_attribute(std::string_view op, int64_t opset);

// An attribute that later became an operand.
struct MovedAttribute {
  std::string_view op;
  std::string_view name;
  AttributeKind kind;
  size_t operand;
  int64_t moved_in;
};
// Those of `op` that are still attributes at `opset`.
std::vector<MovedAttribute> moved_attributes(std::string_view op, int64_t opset);

}  // namespace satura
