#include "rules/rewriting/pattern.hpp"

namespace satura {

PatternId Pattern::variable(uint32_t number) {
  if (number >= variables_.size()) variables_.resize(size_t{number} + 1, kUnused);
  if (variables_[number] == kUnused) variables_[number] = append({.kind = Kind::Variable, .variable = number});
  return variables_[number];
}

PatternId Pattern::node(OpId op, std::vector<PatternId> children, std::optional<uint32_t> payload) {
  return append({.kind = Kind::Node, .op = op, .payload = payload, .children = std::move(children)});
}

PatternId Pattern::any_arity(OpId op, std::optional<uint32_t> payload) {
  return append({.kind = Kind::AnyArity, .op = op, .payload = payload});
}

PatternId Pattern::append(Part part) {
  parts_.push_back(std::move(part));
  return static_cast<PatternId>(parts_.size() - 1);
}

}  // namespace satura
