#pragma once

#include <optional>

#include "extract/extractors/descent.hpp"

namespace satura::extraction {

// Ways out of a local optimum. Each starts at a site: an unused node of an active class.
class Trials {
 public:
  Trials(const Topology& topology, Descent& descent);

  // Disturbs the cover at `site` and descends, perhaps several times over. Undoes it all if the cost rose by
  // `tolerance` or more; an equal cost always stays, to drift along plateaus.
  void run(NodeIndex site, double tolerance);
  // What the last switch to `site` cost after its descent; infinite if it could not be made, absent if never tried.
  std::optional<double> loss(NodeIndex site) const { return losses_[site]; }

 private:
  bool can_afford(size_t steps);
  NodeIndex site_near(const Cover::Checkpoint& start);
  void disturb(NodeIndex site);
  void force(NodeIndex node, double noise);
  void evict_child(ClassIndex eclass, double noise);
  void donate_below(NodeIndex node, double noise);
  std::optional<ClassIndex> inactive_below(NodeIndex node);
  void settle(const Cover::Checkpoint& before, bool moved);

  const Topology& topology_;
  const Problem& problem_;
  Descent& descent_;
  Cover& cover_;
  std::vector<std::optional<double>> losses_;
};

}  // namespace satura::extraction
