#pragma once

#include "engine/egraph/ids.hpp"
#include "engine/egraph/large_vector.hpp"

namespace satura {

// The caller links the lighter set under the heavier, which keeps paths logarithmic even where they are not compressed.
class UnionFind {
 public:
  size_t size() const { return parents_.size(); }

  void add() { parents_.push_back(static_cast<ClassId>(size())); }
  void remove_last() { parents_.pop_back(); }
  void link(ClassId root, ClassId under) { parents_[index_of(root)] = under; }

  ClassId find(ClassId id) const {
    while (parents_[index_of(id)] != id) id = parents_[index_of(id)];
    return id;
  }

  ClassId find_and_compress(ClassId id) {
    const ClassId parent = parents_[index_of(id)];
    if (parents_[index_of(parent)] == parent) [[likely]]
      return parent;
    return parents_[index_of(id)] = find(parent);
  }

 private:
  LargeVector<ClassId> parents_;
};

}  // namespace satura
