#pragma once

#include "rules/rewriting/rewrite.hpp"

namespace satura::matching {

// Applies one match at a time: asks the guard, runs the action or builds the right side, merges, and records the proof.
class Applier {
 public:
  Applier(EGraph& egraph, const Rewrite& rewrite) : egraph_(egraph), rewrite_(rewrite) {}

  // `words` are laid out as Query says, with nodes. Returns the reason if the match is refused.
  std::optional<uint32_t> apply(std::span<const uint32_t> words);

 private:
  Outcome add_right_side(const Match& match);
  void merge_root(const Match& match, size_t root, const Outcome& outcome, std::span<const NodeId> trail);

  EGraph& egraph_;
  const Rewrite& rewrite_;
  std::vector<ClassId> left_classes_;
  std::vector<NodeId> left_nodes_;
  std::vector<ClassId> right_classes_;
  std::vector<NodeId> right_nodes_;
  std::vector<ClassId> children_;
};

}  // namespace satura::matching
