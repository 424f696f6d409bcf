#include "extract/extractors/local_search.hpp"

#include <algorithm>

#include "extract/extractors/trials.hpp"

namespace satura::extraction {
namespace {

// Fruitless rounds before the search ends, where a long round counts as several. Gains show that the problem is hard,
// and earn more.
constexpr size_t kWorkOfARound = 1'000'000;
constexpr double kLeastPatience = 2;
constexpr double kPatience = 12;
constexpr double kPatienceForFirstRound = 10;
constexpr double kPatienceForLaterRound = 40;
constexpr double kLeastFruit = 1e-4;  // of the cost. A round that gains less is kept, but counts as fruitless.
// A round tries the untried sites, this share of all sites that lost least, and one in so many of the others.
constexpr double kPromisingShare = 1.0 / 6;
constexpr uint64_t kUnpromisingOdds = 8;
// An annealing round passes over its sites several times. It first tolerates losses of a multiple of a typical small
// one, so it needs no scale of its own, and is cold for its last trials.
constexpr size_t kAnnealingPasses = 3;
constexpr double kSmallLossShare = 0.25;
constexpr double kHeat = 3;
constexpr double kWarmShare = 0.8;

// The value that `share` of the others are below; 0 if there is none.
double quantile(std::vector<double> values, double share) {
  if (values.empty()) return 0;
  const auto nth = values.begin() + static_cast<ptrdiff_t>(share * values.size());
  std::nth_element(values.begin(), nth, values.end());
  return *nth;
}

class LocalSearch {
 public:
  LocalSearch(const Topology& topology, Descent& descent)
      : topology_(topology), descent_(descent), cover_(descent.cover), trials_(topology, descent) {}

  void run(double persistence) {
    double patience = kLeastPatience + persistence * kPatience;
    const double least_fruit = kLeastFruit * magnitude();
    size_t fruitless = 0;
    size_t work_at_gain = descent_.work();
    for (size_t round = 0; !descent_.exhausted(); ++round) {
      if (run_round(/*annealing=*/fruitless % 2 == 1) > least_fruit) {
        fruitless = 0;
        work_at_gain = descent_.work();
        patience += round == 0 ? persistence * kPatienceForFirstRound : kPatienceForLaterRound;
      } else if (++fruitless >= patience || descent_.work() - work_at_gain >= patience * kWorkOfARound) {
        return;
      }
    }
  }

 private:
  double magnitude() const {
    double sum = 0;
    for (const NodeIndex node : topology_.problem.nodes()) {
      const double cost = topology_.problem.cost(node);
      if (cover_.uses(node) && std::isfinite(cost)) sum += std::abs(cost);
    }
    return sum;
  }

  // Ends on the best cover met, and returns by how much that is cheaper than the first.
  double run_round(bool annealing) {
    const std::vector<NodeIndex> sites = pick_sites();
    const double heat = annealing ? kHeat * small_loss(sites) : 0;
    const size_t count = sites.size() * (annealing ? kAnnealingPasses : 1);
    double gained = 0;
    Cover::Checkpoint best = cover_.checkpoint();
    for (size_t index = 0; index < count && !descent_.exhausted(); ++index) {
      const NodeIndex site = sites[index % sites.size()];
      if (!cover_.active(topology_.problem.owner(site))) continue;
      const double warmth = std::max(0.0, 1 - index / (kWarmShare * count));
      trials_.run(site, heat * warmth * share_from(descent_.random()));
      if (!cover_.no_dearer_than(best)) continue;
      if (cover_.cheaper_than(best)) gained -= cover_.cost_since(best);
      cover_.commit();
      best = cover_.checkpoint();
    }
    cover_.undo(best);
    return gained;
  }

  // In random order.
  std::vector<NodeIndex> pick_sites() {
    std::vector<NodeIndex> sites;
    std::vector<double> losses;
    for (const NodeIndex node : topology_.problem.nodes()) {
      if (!cover_.active(topology_.problem.owner(node)) || cover_.uses(node)) continue;
      sites.push_back(node);
      losses.push_back(trials_.loss(node).value_or(0));
    }
    descent_.charge(topology_.problem.node_count());
    const double promising = std::max(0.0, quantile(std::move(losses), kPromisingShare));
    std::erase_if(sites, [&](NodeIndex site) {
      return trials_.loss(site).value_or(0) > promising && descent_.random() % kUnpromisingOdds != 0;
    });
    for (size_t left = sites.size(); left > 1; --left) std::swap(sites[left - 1], sites[descent_.random() % left]);
    return sites;
  }

  double small_loss(const std::vector<NodeIndex>& sites) const {
    std::vector<double> losses;
    for (const NodeIndex site : sites) {
      const double loss = trials_.loss(site).value_or(0);
      if (loss > 0 && std::isfinite(loss)) losses.push_back(loss);
    }
    return quantile(std::move(losses), kSmallLossShare);
  }

  const Topology& topology_;
  Descent& descent_;
  Cover& cover_;
  Trials trials_;
};

}  // namespace

Choice local_search(const Topology& topology, const Choice& start, uint64_t seed, Effort effort, Deadline& deadline) {
  Descent descent(topology, start, seed, effort.budget, deadline);
  descent.descend_everywhere();
  LocalSearch(topology, descent).run(effort.persistence);
  return descent.cover.choice();
}

}  // namespace satura::extraction
