#include "extract/extractors/cover.hpp"

namespace satura::extraction {

Cover::Cover(const Topology& topology, const Choice& choice)
    : topology_(topology), problem_(topology.problem), entries_(problem_.class_count()) {
  for (const ClassIndex root : problem_.roots()) ++entries_[root].references;
  uint32_t level = 0;
  for (const ClassIndex eclass : topological_order(problem_, choice)) {
    entries_[eclass].node = choice[eclass];
    entries_[eclass].level = level++;
    for (const ClassIndex child : problem_.children(choice[eclass])) ++entries_[child].references;
  }
}

Choice Cover::choice() const {
  Choice choice(entries_.size());
  for (const ClassIndex eclass : problem_.classes()) choice[eclass] = node(eclass);
  return choice;
}

void Cover::detach(ClassIndex eclass, size_t limit) {
  set_node(eclass, kNoNode);
  drop_pending(limit);
}

void Cover::attach(ClassIndex eclass, const Choice& plan) {
  set_node(eclass, plan[eclass]);
  acquire_pending(plan);
  lower_levels_under(eclass);
  pending_.swap(spared_);
  drop_pending(SIZE_MAX);
}

void Cover::hold(ClassIndex eclass, const Choice& plan) {
  pending_.push_back(eclass);
  acquire_pending(plan);
}

void Cover::release(ClassIndex eclass) {
  pending_.push_back(eclass);
  drop_pending(SIZE_MAX);
}

void Cover::undo(const Checkpoint& past) {
  for (; trail_.size() > past.trail_size; trail_.pop_back()) entries_[trail_.back().eclass] = trail_.back().before;
  spared_.clear();
  cost_ = past.cost;
  turnover_ = past.turnover;
}

void Cover::commit() {
  trail_.clear();
  cost_ = turnover_ = 0;
}

Cover::Entry& Cover::edit(ClassIndex eclass) {
  ++work_;
  trail_.push_back({eclass, entries_[eclass]});
  return entries_[eclass];
}

// From no node to one, or back. The children of that node become pending.
void Cover::set_node(ClassIndex eclass, NodeIndex node) {
  Entry& entry = edit(eclass);
  const NodeIndex changed = node != kNoNode ? node : entry.node;
  entry.node = node;
  cost_ += node != kNoNode ? problem_.cost(changed) : -problem_.cost(changed);
  turnover_ += std::abs(problem_.cost(changed));
  for (const ClassIndex child : problem_.children(changed)) pending_.push_back(child);
}

void Cover::acquire_pending(const Choice& plan) {
  while (!pending_.empty()) {
    const ClassIndex eclass = pending_.back();
    pending_.pop_back();
    if (edit(eclass).references++ != 0) continue;
    entries_[eclass].level = UINT32_MAX;
    set_node(eclass, plan[eclass]);
  }
}

void Cover::lower_levels_under(ClassIndex top) {
  const uint32_t level = entries_[top].level;
  for (pending_.push_back(top); !pending_.empty();) {
    const NodeIndex parent = node(pending_.back());
    pending_.pop_back();
    for (const ClassIndex child : problem_.children(parent)) {
      if (entries_[child].level <= level || !topology_.same_group(child, top)) continue;
      edit(child).level = level;
      pending_.push_back(child);
    }
  }
}

// Breadth first, so that the limit spares the classes furthest away.
void Cover::drop_pending(size_t limit) {
  for (size_t next = 0; next < pending_.size(); ++next) {  // NOLINT(modernize-loop-convert): the list grows
    const ClassIndex eclass = pending_[next];
    if (references(eclass) == 1 && limit == 0) {
      spared_.push_back(eclass);
    } else if (--edit(eclass).references == 0) {
      set_node(eclass, kNoNode);
      --limit;
    }
  }
  pending_.clear();
}

}  // namespace satura::extraction
