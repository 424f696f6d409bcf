#include "extract/extractors/prune.hpp"

#include <algorithm>
#include <cmath>
#include <tuple>

#include "extract/extractors/needs.hpp"

namespace satura::extraction {
namespace {

// Both keep the pass linear: folding copies children, and each node is compared with its rivals.
constexpr size_t kWidestFolded = 6;
constexpr size_t kMostRivals = 256;

class Pruner {
 public:
  explicit Pruner(const Problem& problem)
      : problem_(problem),
        topology_(problem),
        trees_(derive(topology_)),
        needs_(find_needs(topology_, trees_)),
        kept_(problem.class_count()),
        foldable_(problem.class_count()) {
    for (const ClassIndex eclass : trees_.order) simplify(eclass);
  }

  Part finish(Choice& settled) const {
    constexpr ClassIndex kUnreached = UINT32_MAX;
    Part part;
    std::vector<ClassIndex> renamed(problem_.class_count(), kUnreached);
    std::vector<ClassIndex> reached;
    const auto reach = [&](ClassIndex eclass) {
      if (renamed[eclass] == kUnreached) {
        renamed[eclass] = part.problem.add_classes();
        reached.push_back(eclass);
      }
      return renamed[eclass];
    };
    for (const ClassIndex eclass : trees_.order) {
      const auto drafts = drafts_of(eclass);
      if (drafts.size() == 1) settled[eclass] = drafts[0].node;
      if (needs_.required[eclass] && (drafts.size() > 1 || drafts[0].width != 0)) part.problem.add_root(reach(eclass));
    }
    std::vector<ClassIndex> children;
    for (ClassIndex next = 0; next < reached.size(); ++next) {
      for (const Draft& draft : drafts_of(reached[next])) {
        children.clear();
        for (const ClassIndex child : children_of(draft)) {
          if (!is_paid_leaf(child)) children.push_back(reach(child));
        }
        part.problem.add_node(next, draft.cost, children);
        part.origins.push_back(draft.node);
      }
    }
    return part;
  }

 private:
  // A node with the classes folded into it.
  struct Draft {
    double cost;
    uint64_t signature;  // a bit for each child, to rule out most subsets at once
    NodeIndex node;
    uint32_t first_child;  // in `children_`, where they are sorted
    uint32_t width;
  };
  struct Range {
    uint32_t first = 0;
    uint32_t count = 0;
  };

  std::span<const Draft> drafts_of(ClassIndex eclass) const {
    return std::span(drafts_).subspan(kept_[eclass].first, kept_[eclass].count);
  }
  std::span<const ClassIndex> children_of(const Draft& draft) const {
    return std::span(children_).subspan(draft.first_child, draft.width);
  }
  bool is_paid_leaf(ClassIndex eclass) const {
    return needs_.required[eclass] && kept_[eclass].count == 1 && drafts_of(eclass)[0].width == 0;
  }

  void simplify(ClassIndex eclass) {
    const size_t first = drafts_.size();
    for (const NodeIndex node : topology_.members[eclass]) {
      const bool dearer_than_tree = !problem_.has_negative_cost() && problem_.cost(node) > trees_.values[eclass];
      if (!needs_.useless[node] && !dearer_than_tree) add_draft(node);
    }
    std::sort(drafts_.begin() + first, drafts_.end(), [](const Draft& a, const Draft& b) {
      return std::tie(a.cost, a.width, a.node) < std::tie(b.cost, b.width, b.node);
    });
    size_t count = 0;
    for (size_t next = first; next < drafts_.size(); ++next) {
      const auto rivals = std::span(drafts_).subspan(first, std::min(count, kMostRivals));
      const auto beats_it = [&](const Draft& rival) { return beats(rival, drafts_[next]); };
      if (std::ranges::none_of(rivals, beats_it)) drafts_[first + count++] = drafts_[next];
    }
    drafts_.resize(first + count);
    kept_[eclass] = {static_cast<uint32_t>(first), static_cast<uint32_t>(count)};
    foldable_[eclass] = count == 1 && !needs_.required[eclass] && drafts_[first].width <= kWidestFolded &&
                        (drafts_[first].cost == 0 || has_one_user(eclass));
  }

  void add_draft(NodeIndex node) {
    const ClassIndex owner = problem_.owner(node);
    direct_.assign(problem_.children(node).begin(), problem_.children(node).end());
    sort_distinct(direct_);
    Draft draft{problem_.cost(node), 0, node, static_cast<uint32_t>(children_.size()), 0};
    folded_.clear();
    for (const ClassIndex child : direct_) {
      if (foldable_[child]) {
        const Draft& only = drafts_of(child)[0];
        draft.cost = saturated(draft.cost + only.cost);
        folded_.insert(folded_.end(), children_of(only).begin(), children_of(only).end());
      } else {
        folded_.push_back(child);
      }
    }
    sort_distinct(folded_);
    if (std::ranges::binary_search(folded_, owner)) return;
    for (const ClassIndex child : folded_) {
      if (needs_.required[child] && !topology_.same_group(child, owner)) continue;
      children_.push_back(child);
      draft.signature |= uint64_t{1} << (child % 64);
      ++draft.width;
    }
    drafts_.push_back(draft);
  }

  // `rival` is no dearer. Where costs are negative, a further child may be a gain.
  bool beats(const Draft& rival, const Draft& draft) const {
    if ((rival.signature & ~draft.signature) != 0 || rival.width > draft.width) return false;
    if (problem_.has_negative_cost() && rival.width != draft.width) return false;
    return std::ranges::includes(children_of(draft), children_of(rival));
  }

  bool has_one_user(ClassIndex eclass) const {
    const auto users = topology_.users[eclass];
    return std::ranges::all_of(users, [&](NodeIndex user) { return problem_.owner(user) == problem_.owner(users[0]); });
  }

  static void sort_distinct(std::vector<ClassIndex>& classes) {
    std::sort(classes.begin(), classes.end());
    classes.erase(std::unique(classes.begin(), classes.end()), classes.end());
  }

  const Problem& problem_;
  const Topology topology_;
  const Derivation trees_;
  const Needs needs_;
  std::vector<Draft> drafts_;
  std::vector<ClassIndex> children_;
  std::vector<Range> kept_;  // of each class, in `drafts_`
  std::vector<bool> foldable_;
  std::vector<ClassIndex> direct_, folded_;  // scratch for add_draft
};

}  // namespace

Part prune(const Problem& problem, Choice& settled) { return Pruner(problem).finish(settled); }

}  // namespace satura::extraction
