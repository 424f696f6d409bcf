#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "engine/egraph/ids.hpp"

namespace satura {

// What adds nodes and merges classes: a rule's name, as numbered by one e-graph's History.
enum class CauseId : uint32_t {};
inline constexpr CauseId kGiven{0};       // "input": the e-graph's owner, outside any rule
inline constexpr CauseId kByAnalysis{1};  // "analysis": Analysis::modify
constexpr size_t index_of(CauseId id) { return static_cast<size_t>(id); }

struct Provenance {
  uint32_t iteration = 0;  // counts from 1 through all runs on the e-graph; 0 is before the first
  CauseId cause = kGiven;
};

// Which rule made each node, and when. Nodes are numbered in order, so this takes no space for each one.
class History {
 public:
  History();

  // The same id for the same name.
  CauseId intern(std::string_view name);
  const std::string& name(CauseId cause) const { return names_[index_of(cause)]; }

  Provenance current() const { return stretches_.back().provenance; }
  Provenance of(NodeId node) const;
  // The nodes from `first` on come from `provenance`.
  void begin(NodeId first, Provenance provenance);

 private:
  struct Stretch {
    NodeId first;
    Provenance provenance;
  };

  std::vector<std::string> names_;
  std::map<std::string, CauseId, std::less<>> ids_;
  std::vector<Stretch> stretches_;
};

}  // namespace satura
