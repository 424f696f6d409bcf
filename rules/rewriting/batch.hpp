#pragma once

#include "rules/rewriting/rewrite.hpp"

namespace satura::matching {

// Applies many matches of a plain rewrite at once. It builds the right side part by part for all of them, so that their
// hashcons probes overlap.
class BatchApplier {
 public:
  BatchApplier(EGraph& egraph, const Rewrite& rewrite) : egraph_(egraph), rewrite_(rewrite) {}

  // Guards, actions and proofs take their matches one at a time.
  static bool suits(const EGraph& egraph, const Rewrite& rewrite) {
    return !rewrite.action && !rewrite.guard && egraph.proofs() == nullptr;
  }

  // `matches` are laid out as Query says. With `postponed`, one that needs a new class is appended there instead.
  void apply(std::span<const uint32_t> matches, size_t width, LargeVector<uint32_t>* postponed);
  // The matches that the last call applied, by their numbers within it.
  std::span<const uint32_t> applied() const { return active_; }

 private:
  // Writes a part's class in each active match to every `stride`th entry from `out` on.
  void gather_left(PatternId part, ClassId* out, size_t stride) const;
  void gather_right(PatternId part, ClassId* out, size_t stride) const;
  void build(PatternId id, LargeVector<uint32_t>* postponed);
  void merge_root(size_t root);

  EGraph& egraph_;
  const Rewrite& rewrite_;
  std::span<const uint32_t> matches_;
  size_t width_ = 0;
  size_t count_ = 0;
  std::vector<uint32_t> active_;
  std::vector<ClassId> built_;  // by part of the right side, then by match
  std::vector<ClassId> children_;
  std::vector<ClassId> classes_;
};

}  // namespace satura::matching
