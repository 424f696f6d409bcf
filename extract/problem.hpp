#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "engine/ir/error.hpp"

namespace satura::extraction {

// Positions in a Problem, counted from 0 in the order added.
using ClassIndex = uint32_t;
using NodeIndex = uint32_t;
inline constexpr NodeIndex kNoNode = UINT32_MAX;

// The indices below `count`, for a range-based loop. Clang 14 cannot compile libstdc++'s std::views::iota.
struct Indices {
  struct Iterator {
    uint32_t operator*() const { return index; }
    void operator++() { ++index; }
    bool operator==(const Iterator&) const = default;
    uint32_t index;
  };
  static Iterator begin() { return {0}; }
  Iterator end() const { return {count}; }
  uint32_t count;
};

// An e-graph as the extractors see it: no language, only costs and edges. It may hold cycles and empty classes.
class Problem {
 public:
  // Returns the first of `count` new classes.
  ClassIndex add_classes(size_t count = 1);
  // Nodes come in any order, after the classes that they name. A child may repeat. A node of infinite cost is never
  // chosen. Throws Error for a cost that is NaN or minus infinity.
  NodeIndex add_node(ClassIndex owner, double cost, std::span<const ClassIndex> children);
  // A root may repeat.
  void add_root(ClassIndex root);

  uint32_t class_count() const { return class_count_; }
  uint32_t node_count() const { return static_cast<uint32_t>(owners_.size()); }
  // Nodes and edges together.
  size_t size() const { return owners_.size() + children_.size(); }
  Indices classes() const { return {class_count()}; }
  Indices nodes() const { return {node_count()}; }
  std::span<const ClassIndex> roots() const { return roots_; }
  bool has_negative_cost() const { return has_negative_cost_; }

  ClassIndex owner(NodeIndex node) const { return owners_[node]; }
  double cost(NodeIndex node) const { return costs_[node]; }
  std::span<const ClassIndex> children(NodeIndex node) const {
    return {children_.data() + first_child_[node], children_.data() + first_child_[node + 1]};
  }

 private:
  uint32_t class_count_ = 0;
  bool has_negative_cost_ = false;
  std::vector<ClassIndex> owners_;
  std::vector<double> costs_;
  std::vector<uint32_t> first_child_{0};
  std::vector<ClassIndex> children_;
  std::vector<ClassIndex> roots_;
};

// For each class its node, or kNoNode. It is valid if every class that the roots reach through it has a node of its
// own, of finite cost, and none of them reaches itself.
using Choice = std::vector<NodeIndex>;

bool is_valid(const Problem& problem, const Choice& choice);

// The functions below throw std::logic_error for a choice that is not valid.

// The classes that the roots reach, each once and after its children; earlier roots and children come first.
std::vector<ClassIndex> topological_order(const Problem& problem, const Choice& choice);
// Each class that the roots reach is paid for once.
double dag_cost(const Problem& problem, const Choice& choice);
// Each class is paid for once for every path to it, so the sum may overflow.
double tree_cost(const Problem& problem, const Choice& choice);

// Every term of `root` is cyclic, or runs into an empty class or an infinite cost.
class NoFiniteTerm : public Error {
 public:
  explicit NoFiniteTerm(ClassIndex root);

  ClassIndex root;
};

}  // namespace satura::extraction
