#pragma once

#include <cmath>

#include "extract/extractors/topology.hpp"

namespace satura::extraction {

// A choice under edit. It counts references, so that an edit costs time only for what it changes, and keeps a trail,
// so that edits can be undone. A class is active while something refers to it.
class Cover {
 public:
  struct Entry {
    NodeIndex node = kNoNode;
    uint32_t references = 0;
    // Never below that of a chosen child in the same group. It cuts short the search for cycles.
    uint32_t level = 0;
  };
  struct Change {
    ClassIndex eclass;
    Entry before;
  };
  struct Checkpoint {
    size_t trail_size;
    double cost;
    double turnover;
  };

  Cover(const Topology& topology, const Choice& choice);

  bool active(ClassIndex eclass) const { return entries_[eclass].references != 0; }
  uint32_t references(ClassIndex eclass) const { return entries_[eclass].references; }
  // kNoNode for a class that is inactive or detached.
  NodeIndex node(ClassIndex eclass) const { return entries_[eclass].node; }
  bool uses(NodeIndex candidate) const { return node(problem_.owner(candidate)) == candidate; }
  // Of two active classes in one group: false if the first is sure not to reach the second.
  bool may_reach(ClassIndex from, ClassIndex to) const { return entries_[from].level >= entries_[to].level; }
  Choice choice() const;

  // Takes an active class's node away, and with it up to `limit` classes that nothing else refers to. Those beyond the
  // limit stay active until `attach`.
  void detach(ClassIndex eclass, size_t limit);
  // Gives the detached class its node in `plan`, and likewise each inactive class that this reaches.
  void attach(ClassIndex eclass, const Choice& plan);
  // Adds a reference from outside, as a root has, or takes it away.
  void hold(ClassIndex eclass, const Choice& plan);
  void release(ClassIndex eclass);

  Checkpoint checkpoint() const { return {trail_.size(), cost_, turnover_}; }
  double cost_since(const Checkpoint& past) const { return cost_ - past.cost; }
  // By more than rounding explains.
  bool cheaper_than(const Checkpoint& past) const { return cost_since(past) < -kRounding * turnover_; }
  bool no_dearer_than(const Checkpoint& past) const {
    return cost_since(past) <= kRounding * turnover_ && std::isfinite(turnover_);
  }
  std::span<const Change> changes_since(const Checkpoint& past) const {
    return std::span(trail_).subspan(past.trail_size);
  }
  void undo(const Checkpoint& past);
  // Ends all checkpoints.
  void commit();

  size_t work() const { return work_; }

 private:
  static constexpr double kRounding = 1e-13;

  Entry& edit(ClassIndex eclass);
  void set_node(ClassIndex eclass, NodeIndex node);
  void acquire_pending(const Choice& plan);
  void drop_pending(size_t limit);
  void lower_levels_under(ClassIndex top);

  const Topology& topology_;
  const Problem& problem_;
  std::vector<Entry> entries_;
  std::vector<Change> trail_;
  std::vector<ClassIndex> pending_;  // references about to be added or dropped
  std::vector<ClassIndex> spared_;   // references that `detach` left for `attach` to drop
  // Both count from the last commit, so that a large total does not swamp small differences.
  double cost_ = 0;
  double turnover_ = 0;  // the magnitudes of all that went into `cost_`
  size_t work_ = 0;
};

}  // namespace satura::extraction
