#include "engine/egraph/history.hpp"

#include <algorithm>

namespace satura {

History::History() : names_{"input", "analysis"}, stretches_{{NodeId{0}, {}}} {}

CauseId History::intern(std::string_view name) {
  const auto [entry, is_new] = ids_.emplace(name, static_cast<CauseId>(names_.size()));
  if (is_new) names_.emplace_back(name);
  return entry->second;
}

Provenance History::of(NodeId node) const {
  const auto starts_later = [](NodeId id, const Stretch& stretch) { return id < stretch.first; };
  return std::prev(std::upper_bound(stretches_.begin(), stretches_.end(), node, starts_later))->provenance;
}

void History::begin(NodeId first, Provenance provenance) {
  if (stretches_.back().first == first) stretches_.pop_back();
  stretches_.push_back({first, provenance});
}

}  // namespace satura
