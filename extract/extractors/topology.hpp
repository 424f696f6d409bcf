#pragma once

#include "extract/extractors/rows.hpp"
#include "extract/problem.hpp"

namespace satura::extraction {

// The look-ups that the extractors need beside a problem, which must outlive it.
struct Topology {
  explicit Topology(const Problem& problem);

  // Whether an edge between the two could be part of a cycle.
  bool same_group(ClassIndex a, ClassIndex b) const { return group_of[a] == group_of[b]; }
  // Through two classes or more.
  bool on_cycle(ClassIndex eclass) const { return groups[group_of[eclass]].size() > 1; }
  bool has_cycle() const { return groups.size() < problem.class_count(); }

  const Problem& problem;
  Rows members;  // of each class, its nodes of finite cost
  Rows users;    // of each class, the members that have it as a child, once for each time
  Rows groups;   // the strongly connected sets of classes, children first
  std::vector<uint32_t> group_of;
};

}  // namespace satura::extraction
