#include "rules/rewriting/explain.hpp"

#include <algorithm>
#include <map>
#include <set>
#include <unordered_map>

#include "engine/egraph/bottom_up.hpp"
#include "engine/egraph/proofs.hpp"
#include "engine/ir/error.hpp"

namespace satura {
namespace {

template <class Graph>
auto& proofs_of(Graph& egraph) {
  if (egraph.proofs() == nullptr) throw Error("this e-graph records no proofs; call record_proofs before adding to it");
  return *egraph.proofs();
}

// Writes witnesses into a TermDag, where equal terms get equal ids.
class WitnessTerms {
 public:
  WitnessTerms(const EGraph& egraph, TermDag& terms) : egraph_(egraph), proofs_(proofs_of(egraph)), terms_(terms) {}

  TermId operator()(WitnessId root) {
    visit_bottom_up(
        root, [&](WitnessId id) { return proofs_.children(id); }, [&](WitnessId id) { return made_.contains(id); },
        [&](WitnessId id) {
          std::vector<TermId> children;
          for (const WitnessId child : proofs_.children(id)) children.push_back(made_[child]);
          made_[id] = terms_.add(egraph_.op(proofs_.node(id)), egraph_.payload(proofs_.node(id)), children);
        });
    return made_[root];
  }

 private:
  const EGraph& egraph_;
  const Proofs& proofs_;
  TermDag& terms_;
  std::unordered_map<WitnessId, TermId> made_;
};

// Unfolds the proof forest into steps, with a stack of its own since terms may be very deep.
class Explainer {
 public:
  Explainer(EGraph& egraph, TermDag& terms)
      : egraph_(egraph), proofs_(proofs_of(egraph)), terms_(terms), term_of_(egraph, terms) {
    if (!egraph.is_rebuilt()) throw Error("rebuild the e-graph before explaining");
    result_.places.emplace_back();
  }

  void append(TermId from, TermId to) {
    const WitnessId start = witness_of(from);
    const WitnessId end = witness_of(to);
    if (egraph_.class_of(proofs_.node(start)) != egraph_.class_of(proofs_.node(end))) {
      throw Error("the two terms are not known to be equal");
    }
    goals_.push_back({Goal::Connect, start, end});
    while (!goals_.empty()) {
      const Goal goal = goals_.back();
      goals_.pop_back();
      pursue(goal);
    }
  }

  Explanation take() { return std::move(result_); }

 private:
  using Reason = Proofs::Reason;
  struct Goal {
    // Connect two witnesses of a class; cross one edge; or finish a congruence whose children are done.
    enum Kind : uint8_t { Connect, Cross, Finish } kind;
    WitnessId from;
    WitnessId to;
    uint32_t place = 0;
    Reason reason;
    uint32_t first_step = 0;
  };

  static bool is_congruence(Reason reason) {
    return reason.kind == Proofs::Kind::Congruent || reason.kind == Proofs::Kind::Crossed;
  }
  uint32_t step_count() const { return static_cast<uint32_t>(result_.steps.size()); }

  WitnessId witness_of(TermId root) {
    const auto add_witness = [&](TermId term) {
      std::vector<WitnessId> children;
      std::vector<ClassId> classes;
      for (const TermId child : terms_.children(term)) {
        children.push_back(witnesses_[child]);
        classes.push_back(egraph_.class_of(proofs_.node(children.back())));
      }
      const NodeId node = egraph_.lookup(terms_.op(term), terms_.payload(term), classes);
      if (node == kNoNode) throw Error("a term to explain is not in the e-graph");
      witnesses_[term] = proofs_.variant(egraph_, node, children);
    };
    visit_bottom_up(
        root, [&](TermId term) { return terms_.children(term); },
        [&](TermId term) { return witnesses_.contains(term); }, add_witness);
    return witnesses_[root];
  }

  void pursue(const Goal& goal) {
    const TermId before = term_of_(goal.from);
    const TermId after = term_of_(goal.to);
    if (before == after) return;
    if (goal.kind == Goal::Connect) {
      connect(goal);
    } else if (goal.kind == Goal::Finish) {
      finish_congruence(goal, before, after);
    } else if (const auto shown = shown_.find({before, after}); shown != shown_.end()) {
      const auto [first, last] = shown->second;
      result_.steps.push_back({Explanation::Kind::Repeat, {}, true, before, after, goal.place, first, last});
    } else if (is_congruence(goal.reason)) {
      start_congruence(goal);
    } else {
      const bool forward = goal.reason.kind == Proofs::Kind::Forward;
      const std::string& rule = egraph_.history().name(goal.reason.cause);
      shown_.emplace(std::pair(before, after), std::pair(step_count(), step_count() + 1));
      result_.steps.push_back({Explanation::Kind::Rule, rule, forward, before, after, goal.place});
    }
  }

  // The forest's path, less its loops back to a term it has passed, with each run of congruences joined into one.
  std::vector<Goal> short_path(const Goal& goal) {
    const std::vector<Proofs::Edge> path = proofs_.path(goal.from, goal.to);
    std::unordered_map<TermId, size_t> last_arrival;
    for (size_t i = 0; i < path.size(); ++i) last_arrival[term_of_(path[i].to)] = i + 1;
    std::vector<Goal> crossings;
    for (size_t i = last_arrival[term_of_(goal.from)]; i < path.size(); i = last_arrival[term_of_(path[i].to)]) {
      const Goal next{Goal::Cross, i == 0 ? goal.from : path[i - 1].to, path[i].to, goal.place, path[i].reason};
      Goal* last = crossings.empty() ? nullptr : &crossings.back();
      if (last != nullptr && last->to == next.from && is_congruence(last->reason) && is_congruence(next.reason)) {
        last->reason.kind = last->reason.kind != next.reason.kind ? Proofs::Kind::Crossed : Proofs::Kind::Congruent;
        last->to = next.to;
      } else {
        crossings.push_back(next);
      }
    }
    return crossings;
  }

  void connect(const Goal& goal) {
    const std::vector<Goal> crossings = short_path(goal);
    goals_.insert(goals_.end(), crossings.rbegin(), crossings.rend());
  }

  void start_congruence(const Goal& goal) {
    goals_.push_back({Goal::Finish, goal.from, goal.to, goal.place, goal.reason, step_count()});
    const auto from = proofs_.children(goal.from);
    const auto to = proofs_.children(goal.to);
    for (auto child = static_cast<uint32_t>(from.size()); child-- > 0;) {
      const WitnessId target = to[goal.reason.kind == Proofs::Kind::Crossed ? 1 - child : child];
      if (from[child] == target) continue;
      goals_.push_back({Goal::Connect, from[child], target, static_cast<uint32_t>(result_.places.size())});
      result_.places.push_back({goal.place, child});
    }
  }

  void finish_congruence(const Goal& goal, TermId before, TermId after) {
    if (goal.reason.kind == Proofs::Kind::Crossed) {
      const TermId children[] = {terms_.children(after)[1], terms_.children(after)[0]};
      const TermId swapped = terms_.add(terms_.op(after), terms_.payload(after), children);
      if (swapped != after) result_.steps.push_back({Explanation::Kind::Commute, {}, true, swapped, after, goal.place});
    }
    shown_.emplace(std::pair(before, after), std::pair(goal.first_step, step_count()));
  }

  EGraph& egraph_;
  Proofs& proofs_;
  TermDag& terms_;
  WitnessTerms term_of_;
  std::unordered_map<TermId, WitnessId> witnesses_;
  std::vector<Goal> goals_;
  std::map<std::pair<TermId, TermId>, std::pair<uint32_t, uint32_t>> shown_;  // edges crossed, and their steps
  Explanation result_;
};

}  // namespace

std::vector<uint32_t> Explanation::path(const Step& step) const {
  std::vector<uint32_t> children;
  for (uint32_t place = step.place; place != 0; place = places[place].parent) children.push_back(places[place].child);
  std::reverse(children.begin(), children.end());
  return children;
}

std::vector<std::string> Explanation::rules() const {
  std::vector<std::string> names;
  std::set<std::string_view> seen;
  for (const Step& step : steps) {
    if (step.kind == Kind::Rule && seen.insert(step.rule).second) names.push_back(step.rule);
  }
  return names;
}

std::vector<TermId> original_terms(const EGraph& egraph, std::span<const ClassId> classes, TermDag& terms) {
  WitnessTerms term_of(egraph, terms);
  std::vector<TermId> result;
  for (const ClassId id : classes) result.push_back(term_of(egraph.proofs()->of(id)));
  return result;
}

Explanation explain(EGraph& egraph, TermDag& terms, TermId from, TermId to) {
  Explainer explainer(egraph, terms);
  explainer.append(from, to);
  return explainer.take();
}

std::vector<std::string> rules_needed(EGraph& egraph, TermDag& terms, std::span<const TermId> from,
                                      std::span<const TermId> to) {
  if (from.size() != to.size()) throw Error("each term to explain needs a counterpart");
  Explainer explainer(egraph, terms);
  for (size_t i = 0; i < from.size(); ++i) explainer.append(from[i], to[i]);
  return explainer.take().rules();
}

}  // namespace satura
