#pragma once

#include "extract/extractors/deadline.hpp"
#include "extract/extractors/prune.hpp"
#include "extract/extractors/rows.hpp"

namespace satura::extraction {

// A problem pruned and cut into parts that share no class. Optima of the parts make up an optimum of the whole, and the
// whole's cost is the sum of theirs plus a constant.
class Decomposition {
 public:
  // Throws NoFiniteTerm.
  Decomposition(const Problem& whole, Deadline& deadline);

  uint32_t part_count() const { return nodes_of_part_.size(); }
  // Nodes and edges, in all parts together.
  size_t size() const { return rest_.problem.size(); }
  // Built on demand, since there may be a million.
  Part part(uint32_t index) const;

  // The nodes of `part` that a choice for the whole has; it may be incomplete.
  Choice project(const Part& part, const Choice& choice) const;
  // Takes a valid choice for a part into `choice()`.
  void adopt(const Part& part, const Choice& choice);
  // Valid once every part is adopted.
  const Choice& choice() const { return choice_; }

 private:
  void prune_rest(const Problem& problem);
  void split();

  const Problem& whole_;
  Choice choice_;
  Part rest_;
  Rows nodes_of_part_;
  std::vector<uint32_t> class_counts_;    // of each part
  std::vector<ClassIndex> part_classes_;  // of each class of `rest_`, its index in its part
  std::vector<bool> is_root_;
};

}  // namespace satura::extraction
