#pragma once

#include "rules/rewriting/pattern.hpp"
#include "rules/rewriting/snapshot.hpp"

namespace satura::matching {

// A column of a table, and the register that it is compared with or loaded into.
struct Wire {
  uint32_t column;
  uint32_t slot;
};

// A left side as a join: one atom for each of its nodes. The registers hold the class of each part of the pattern, then
// each part's node if nodes are wanted, then the payloads asked for. A match is the first `match_width` of them.
struct Query {
  struct Atom {
    Table* table;
    std::vector<Wire> wires;
  };

  std::vector<Atom> atoms;        // parents before children, so the first is a root
  std::vector<bool> is_variable;  // by part
  std::vector<uint32_t> registers;
  uint32_t match_width = 0;
};

Query make_query(const Pattern& pattern, bool with_nodes, Snapshot& snapshot);

// One loop of a nested-loop join, over the rows [first, end) of a table.
struct Loop {
  const Table* table = nullptr;
  const RowIndex* index = nullptr;  // null for a scan
  std::vector<uint32_t> key;        // the registers to hash
  std::vector<Wire> loads;
  std::vector<Wire> checks;  // made after the loads
  uint32_t first = 0;
  uint32_t end = 0;
  uint32_t first_new = 0;
  bool last_chance = false;  // no later loop has new rows, so this one must take a new row unless an earlier one did
};

// The first loop is always a scan, which threads can split.
struct Plan {
  const Query* query;
  std::vector<Loop> loops;
};

// Plans that between them find, once each, the matches with a row from after generation `seen`. They are good until the
// snapshot's next update.
std::vector<Plan> plan_search(const Query& query, uint32_t seen);

}  // namespace satura::matching
