#pragma once

#include "engine/ir/graph.hpp"

namespace satura {

// Builds a graph from another, a node at a time, with some values replaced. A constant is copied when it is
// first read.
class GraphCopier {
 public:
  // What is declared at once. The caller replaces the others.
  enum Declare : uint8_t { kNothing = 0, kInputs = 1, kInputsAndParameters = 2 };

  explicit GraphCopier(const Graph& source, Declare declare = kInputsAndParameters);

  Graph& target() { return target_; }
  bool has(ValueId value) const { return copies_[index_of(value)] != kNoValue; }
  // The counterpart of a value that is a constant, or was copied or replaced.
  ValueId operator[](ValueId value);
  void replace(ValueId value, ValueId counterpart) { copies_[index_of(value)] = counterpart; }
  ValueIds operands_of(const Node& node);
  // Makes these the counterparts of the node's results, under their names.
  void replace_results(const Node& node, const ValueIds& results);
  void copy(const Node& node) { replace_results(node, target_.add_like(node, operands_of(node))); }
  // Adds the outputs.
  Graph finish();

 private:
  const Graph& source_;
  Graph target_;
  std::vector<ValueId> copies_;
};

}  // namespace satura
