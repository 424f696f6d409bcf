#pragma once

#include "rules/rewriting/rewrite.hpp"

namespace satura::matching {

// Applies matches, laid out as Query says, to the e-graph.
class Applier {
 public:
  explicit Applier(EGraph& egraph) : egraph_(egraph) {}

  // Whether a rewrite's matches can be applied in batches; if not, they must carry their nodes.
  bool can_batch(const Rewrite& rewrite) const {
    return !rewrite.action && !rewrite.guard && egraph_.proofs() == nullptr;
  }
  // Builds the right side part by part for all the matches, so that their hashcons probes overlap.
  void apply_batch(const Rewrite& rewrite, std::span<const uint32_t> matches, size_t width);
  // Returns the reason if the match is refused.
  std::optional<uint32_t> apply_one(const Rewrite& rewrite, std::span<const uint32_t> words);

 private:
  void add_right_side(const Pattern& right, const Match& match, Outcome& outcome);

  EGraph& egraph_;
  std::vector<ClassId> left_classes_;
  std::vector<NodeId> left_nodes_;
  std::vector<ClassId> right_classes_;  // by part, and in a batch then by match
  std::vector<NodeId> right_nodes_;
  std::vector<ClassId> children_;
};

}  // namespace satura::matching
