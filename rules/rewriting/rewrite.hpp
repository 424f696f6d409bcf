#pragma once

#include <boost/container/small_vector.hpp>
#include <functional>
#include <memory>
#include <string>

#include "engine/egraph/egraph.hpp"
#include "rules/rewriting/pattern.hpp"

namespace satura {

// What an Action makes of a match.
struct Outcome {  // NOLINT(bugprone-exception-escape): moving a small_vector never allocates
  static Outcome merge(ClassId id) { return {.classes = {id}}; }
  // Reports count refusals by `reason`, a small number such as the index of the guard that failed.
  static Outcome refuse(uint32_t reason = 0) { return {.refusal = reason}; }

  // One for each left root, to be merged with it; kNoClass leaves a root alone. Empty for a refusal.
  boost::container::small_vector<ClassId, 2> classes;
  uint32_t refusal = 0;
  // For proofs: the nodes that the action matched by itself under any-arity nodes, each before those under it.
  std::vector<NodeId> premises;
};

// A right side that is computed. It always runs on the runner's own thread, in an order that the input alone decides.
class Action {
 public:
  virtual ~Action() = default;
  // May add nodes, but not rebuild. What it throws comes out of the runner as an Error with the rule's name.
  virtual Outcome apply(EGraph& egraph, const Match& match) const = 0;
};

struct Rewrite {
  std::string name;  // rewrites that share a name are reported as one rule
  Pattern left;
  Pattern right;  // one root for each of `left`; unused if there is an action
  std::shared_ptr<const Action> action;
  std::function<bool(const EGraph&, const Match&)> guard;  // optional; false refuses the match, with reason 0
  // A match is offered once, and again only when one of its nodes or classes, or their facts, have changed. Turn this
  // off if the guard or the action reads more than that: every iteration then offers every match.
  bool incremental = true;
  bool reversed = false;  // the right-to-left half of a rule, which an explanation then shows as such
};

// Throws Error if the rewrite is ill-formed. The runner checks each one.
void check_rewrite(const Rewrite& rewrite);

}  // namespace satura
