// Nodes of a TensorEGraph that lead back to their own class.

#include <algorithm>
#include <cmath>

#include "engine/facts/tensor_egraph.hpp"

namespace satura {

// A class has a term in older classes alone, so only younger ones are searched. One that is still being tried counts as
// having none.
bool TensorEGraph::has_term_without(ClassId id, ClassId banned, SmallVector<std::pair<ClassId, bool>, 8>& tried) const {
  constexpr size_t kMostTried = 256;
  id = egraph_.find(id);
  if (id == banned) return false;
  if (data(id).oldest < data(banned).oldest || facts(id).is_constant()) return true;
  const auto known = std::ranges::find(tried, id, &std::pair<ClassId, bool>::first);
  if (known != tried.end()) return known->second;
  if (tried.size() == kMostTried) return true;
  const size_t place = tried.size();
  tried.emplace_back(id, false);
  const auto is_free = [&](ClassId child) { return has_term_without(child, banned, tried); };
  for (const NodeId node : egraph_.nodes(id)) {
    if (std::ranges::all_of(egraph_.children(node), is_free)) return tried[place].second = true;
  }
  return false;
}

// Of two classes that are multiples of each other, the smaller is read as a share of the larger.
bool TensorEGraph::undoes_a_scale(NodeId node) const {
  const auto scaled = [&](NodeId product, bool grows) {
    const auto factors = egraph_.children(product);
    for (size_t i = 0; i < 2 && op(product) != nullptr && op(product)->name == "Mul"; ++i) {
      const Tensor& scale = facts(factors[i]).splat;
      if (scale && (std::abs(scale.number(0)) > 1) == grows) return egraph_.find(factors[1 - i]);
    }
    return kNoClass;
  };
  const ClassId smaller = scaled(node, true);
  if (smaller == kNoClass) return false;
  const ClassId own = egraph_.find(egraph_.class_of(node));
  for (const NodeId other : egraph_.nodes(smaller)) {
    if (scaled(other, false) == own) return !has_only_circular_terms(other);
  }
  return false;
}

bool TensorEGraph::has_only_circular_terms(NodeId node) const {
  const ClassId own = egraph_.find(egraph_.class_of(node));
  SmallVector<std::pair<ClassId, bool>, 8> tried;
  return !std::ranges::all_of(egraph_.children(node),
                              [&](ClassId child) { return has_term_without(child, own, tried); });
}

}  // namespace satura
