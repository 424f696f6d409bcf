#pragma once

#include "engine/ir/graph.hpp"

namespace satura {

// Builds a graph from another, a node at a time, with some values replaced. The inputs are declared at once; a
// constant is copied when it is first read.
class GraphCopier {
 public:
  explicit GraphCopier(const Graph& source, bool declare_parameters = true);

  Graph& target() { return target_; }
  bool has(ValueId value) const { return copies_[index_of(value)] != kNoValue; }
  // The counterpart of a value that is a constant, or was copied or replaced.
  ValueId operator[](ValueId value);
  void replace(ValueId value, ValueId counterpart) { copies_[index_of(value)] = counterpart; }
  void copy(const Node& node);
  // Adds the outputs.
  Graph finish();

 private:
  const Graph& source_;
  Graph target_;
  std::vector<ValueId> copies_;
};

}  // namespace satura
