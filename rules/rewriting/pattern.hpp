#pragma once

#include <optional>
#include <span>
#include <vector>

#include "engine/egraph/ids.hpp"

namespace satura {

// A variable or a node of one Pattern.
enum class PatternId : uint32_t {};
constexpr size_t index_of(PatternId id) { return static_cast<size_t>(id); }

// For Pattern::any_arity: a node of any operator.
inline constexpr OpId kAnyOp{UINT32_MAX};

// One side of a rewrite: one or more terms with variables, built from the leaves up.
//
//   Pattern twice;  // (f ?0 (g ?0))
//   twice.add_root(twice.node(f, {twice.variable(0), twice.node(g, {twice.variable(0)})}));
class Pattern {
 public:
  enum class Kind : uint8_t { Variable, Node, AnyArity };
  struct Part {
    Kind kind;
    uint32_t variable = 0;
    OpId op{};
    std::optional<uint32_t> payload;  // none matches any payload; on a right side, it makes payload 0
    std::vector<PatternId> children;
  };

  // Variables are numbered from 0, alike on both sides of a rewrite. The same number gives the same id.
  PatternId variable(uint32_t number);
  PatternId node(OpId op, std::vector<PatternId> children = {}, std::optional<uint32_t> payload = {});
  // Matches a node of `op` whatever its children. Left sides only.
  PatternId any_arity(OpId op, std::optional<uint32_t> payload = {});
  // Several roots must all match, and agree on the variables they share.
  void add_root(PatternId root) { roots_.push_back(root); }

  const Part& operator[](PatternId id) const { return parts_[index_of(id)]; }
  // Children come before their parents.
  std::span<const Part> parts() const { return parts_; }
  std::span<const PatternId> roots() const { return roots_; }
  bool has_variable(uint32_t number) const { return number < variables_.size() && variables_[number] != kUnused; }
  PatternId part_of_variable(uint32_t number) const { return variables_[number]; }

 private:
  static constexpr PatternId kUnused{UINT32_MAX};

  PatternId append(Part part);

  std::vector<Part> parts_;
  std::vector<PatternId> roots_;
  std::vector<PatternId> variables_;
};

// Where a left side matched the e-graph as it stood when the iteration began. The classes are canonical as of the call
// that receives the match. A node may have died since; it can still be read. A commutative node may have matched with
// its children swapped, so take their classes from here and not from the node.
class Match {
 public:
  Match(const Pattern& pattern, std::span<const ClassId> classes, std::span<const NodeId> nodes)
      : pattern_(&pattern), classes_(classes), nodes_(nodes) {}

  ClassId variable(uint32_t number) const { return class_of(pattern_->part_of_variable(number)); }
  ClassId root(size_t index = 0) const { return class_of(pattern_->roots()[index]); }
  ClassId class_of(PatternId part) const { return classes_[index_of(part)]; }
  // kNoNode for a variable.
  NodeId node(PatternId part) const { return nodes_[index_of(part)]; }

 private:
  const Pattern* pattern_;
  std::span<const ClassId> classes_;
  std::span<const NodeId> nodes_;
};

}  // namespace satura
