#pragma once

#include <array>
#include <functional>

#include "engine/egraph/egraph.hpp"
#include "rules/rewriting/pattern.hpp"
#include "rules/rewriting/table.hpp"

namespace satura::matching {

// The e-graph as it stood when an iteration began, as tables of the operators that patterns mention. Matching reads
// nothing else, so the e-graph is free to change and rebuild meanwhile, and any number of threads may match.
class Snapshot {
 public:
  // Ask for all tables before the first update.
  Table& table(OpId op, std::optional<uint32_t> arity);

  // Starts a generation and catches up with the rebuilt e-graph, in time proportional to what changed. If `go_on` says
  // no on the way, it returns false and the snapshot is of no further use.
  bool update(EGraph& egraph, const std::function<bool()>& go_on);
  // Counts from 1.
  uint32_t generation() const { return generation_; }

 private:
  // Calls `visit` with each table that `node` belongs in.
  template <class Visit>
  void for_tables(const EGraph& egraph, NodeId node, Visit visit);
  LargeVector<uint32_t>& rows_in(const Table& table) {
    return row_of_node_[table.arity() ? 0 : &table == every_node_ ? 2 : 1];
  }
  void enter(const EGraph& egraph, NodeId node);

  std::deque<Table> tables_;
  std::vector<std::vector<Table*>> tables_of_op_;
  Table* every_node_ = nullptr;
  // A node is in at most three tables: that of its arity, that of any arity, and that of any operator.
  std::array<LargeVector<uint32_t>, 3> row_of_node_;
  uint32_t generation_ = 0;
  uint64_t next_serial_ = 0;
};

}  // namespace satura::matching
