#include "rules/rewriting/batch.hpp"

#include <numeric>

namespace satura::matching {

void BatchApplier::apply(std::span<const uint32_t> matches, size_t width, LargeVector<uint32_t>* postponed) {
  const Pattern& right = rewrite_.right;
  matches_ = matches;
  width_ = width;
  count_ = matches.size() / width;
  built_.resize(right.parts().size() * count_);
  active_.resize(count_);
  std::iota(active_.begin(), active_.end(), 0);
  const auto is_node = [&](PatternId id) { return right[id].kind != Pattern::Kind::Variable; };
  for (uint32_t id = 0; id < right.parts().size() && !active_.empty(); ++id) {
    if (is_node(PatternId{id})) build(PatternId{id}, postponed);
  }
  for (size_t root = is_node(right.roots()[0]) ? 1 : 0; root < right.roots().size(); ++root) merge_root(root);
}

void BatchApplier::gather_left(PatternId part, ClassId* out, size_t stride) const {
  const uint32_t* column = matches_.data() + index_of(part);
  for (size_t i = 0; i < active_.size(); ++i) out[i * stride] = ClassId{column[active_[i] * width_]};
}

void BatchApplier::gather_right(PatternId part, ClassId* out, size_t stride) const {
  if (rewrite_.right[part].kind == Pattern::Kind::Variable) {
    gather_left(rewrite_.left.part_of_variable(rewrite_.right[part].variable), out, stride);
    return;
  }
  const ClassId* column = built_.data() + index_of(part) * count_;
  for (size_t i = 0; i < active_.size(); ++i) out[i * stride] = column[active_[i]];
}

// The first root goes straight into the class that it is to be merged with.
void BatchApplier::build(PatternId id, LargeVector<uint32_t>* postponed) {
  const Pattern::Part& part = rewrite_.right[id];
  const size_t arity = part.children.size();
  children_.resize(arity * active_.size());
  for (size_t child = 0; child < arity; ++child) gather_right(part.children[child], children_.data() + child, arity);
  classes_.assign(active_.size(), kNoClass);
  const bool is_first_root = id == rewrite_.right.roots()[0];
  if (is_first_root) gather_left(rewrite_.left.roots()[0], classes_.data(), 1);
  if (postponed != nullptr && !is_first_root) {
    egraph_.lookup_many(part.op, part.payload.value_or(0), arity, children_, classes_);
  } else {
    egraph_.add_many(part.op, part.payload.value_or(0), arity, children_, classes_);
  }
  ClassId* column = built_.data() + index_of(id) * count_;
  size_t kept = 0;
  for (size_t i = 0; i < active_.size(); ++i) {
    const uint32_t match = active_[i];
    if (postponed != nullptr && classes_[i] == kNoClass) {
      std::copy_n(&matches_[match * width_], width_, postponed->extend(width_));
    } else {
      column[match] = classes_[i];
      active_[kept++] = match;
    }
  }
  active_.resize(kept);
}

void BatchApplier::merge_root(size_t root) {
  if (active_.empty()) return;
  classes_.resize(2 * active_.size());
  gather_left(rewrite_.left.roots()[root], classes_.data(), 2);
  gather_right(rewrite_.right.roots()[root], classes_.data() + 1, 2);
  for (size_t i = 0; i < classes_.size(); i += 2) egraph_.merge(classes_[i], classes_[i + 1]);
}

}  // namespace satura::matching
