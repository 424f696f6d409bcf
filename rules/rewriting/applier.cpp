#include "rules/rewriting/applier.hpp"

#include <algorithm>

#include "engine/egraph/proofs.hpp"
#include "engine/ir/error.hpp"
#include "rules/rewriting/justify.hpp"

namespace satura::matching {

void Applier::apply_batch(const Rewrite& rewrite, std::span<const uint32_t> matches, size_t width) {
  const size_t count = matches.size() / width;
  const auto parts = rewrite.right.parts();
  const auto roots = rewrite.right.roots();
  right_classes_.resize(std::max(right_classes_.size(), parts.size() * count));
  const auto column = [&](size_t part) { return std::span(right_classes_).subspan(part * count, count); };
  const auto matched = [&](size_t match, PatternId part) { return ClassId{matches[match * width + index_of(part)]}; };
  const auto load = [&](std::span<ClassId> classes, PatternId left_part) {
    for (size_t i = 0; i < count; ++i) classes[i] = matched(i, left_part);
  };
  for (size_t id = 0; id < parts.size(); ++id) {
    const Pattern::Part& part = parts[id];
    if (part.kind == Pattern::Kind::Variable) {
      load(column(id), rewrite.left.part_of_variable(part.variable));
      continue;
    }
    const size_t arity = part.children.size();
    children_.resize(std::max(children_.size(), arity * count));
    for (size_t child = 0; child < arity; ++child) {
      const auto classes = column(index_of(part.children[child]));
      for (size_t i = 0; i < count; ++i) children_[i * arity + child] = classes[i];
    }
    if (id == index_of(roots[0])) {
      load(column(id), rewrite.left.roots()[0]);
    } else {
      std::fill_n(column(id).begin(), count, kNoClass);
    }
    egraph_.add_many(part.op, part.payload.value_or(0), arity, children_, column(id));
  }
  const bool first_is_merged = rewrite.right[roots[0]].kind != Pattern::Kind::Variable;
  for (size_t root = first_is_merged ? 1 : 0; root < roots.size(); ++root) {
    const auto classes = column(index_of(roots[root]));
    for (size_t i = 0; i < count; ++i) egraph_.merge(matched(i, rewrite.left.roots()[root]), classes[i]);
  }
}

void Applier::add_right_side(const Pattern& right, const Match& match, Outcome& outcome) {
  right_classes_.clear();
  right_nodes_.clear();
  for (const Pattern::Part& part : right.parts()) {
    children_.clear();
    for (const PatternId child : part.children) children_.push_back(right_classes_[index_of(child)]);
    const bool is_variable = part.kind == Pattern::Kind::Variable;
    right_nodes_.push_back(is_variable ? kNoNode : egraph_.add_node(part.op, part.payload.value_or(0), children_));
    right_classes_.push_back(is_variable ? match.variable(part.variable) : egraph_.class_of(right_nodes_.back()));
  }
  for (const PatternId root : right.roots()) outcome.classes.push_back(right_classes_[index_of(root)]);
}

std::optional<uint32_t> Applier::apply_one(const Rewrite& rewrite, std::span<const uint32_t> words) {
  const size_t parts = rewrite.left.parts().size();
  left_classes_.resize(parts);
  left_nodes_.resize(parts);
  for (size_t i = 0; i < parts; ++i) {
    left_classes_[i] = egraph_.find(ClassId{words[i]});
    left_nodes_[i] = NodeId{words[parts + i]};
  }
  const Match match(rewrite.left, left_classes_, left_nodes_);
  if (rewrite.guard && !rewrite.guard(egraph_, match)) return 0;

  Proofs* proofs = egraph_.proofs();
  if (proofs != nullptr) proofs->start_tracing();
  Outcome outcome;
  if (rewrite.action) {
    outcome = rewrite.action->apply(egraph_, match);
  } else {
    add_right_side(rewrite.right, match, outcome);
  }
  const auto trail = proofs != nullptr ? proofs->stop_tracing() : std::span<const NodeId>();
  if (outcome.classes.empty()) return outcome.refusal;
  if (outcome.classes.size() != rewrite.left.roots().size()) {
    throw Error("its action must return one class for each pattern on the left");
  }
  for (size_t root = 0; root < outcome.classes.size(); ++root) {
    const ClassId result = outcome.classes[root];
    if (result == kNoClass || egraph_.find(result) == egraph_.find(match.root(root))) continue;
    if (proofs == nullptr) {
      egraph_.merge(match.root(root), result);
      continue;
    }
    const std::vector<WitnessId> left = left_witnesses(egraph_, rewrite.left, match);
    egraph_.merge(left[index_of(rewrite.left.roots()[root])],
                  rewrite.action ? traced_witness(egraph_, left, trail, result)
                                 : right_witness(egraph_, rewrite, left, right_nodes_, root));
  }
  return std::nullopt;
}

}  // namespace satura::matching
