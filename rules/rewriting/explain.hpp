#pragma once

#include <string>
#include <vector>

#include "engine/egraph/egraph.hpp"
#include "engine/egraph/term.hpp"

namespace satura {

// Why two terms are equal: steps that each replace one subterm, and together lead from the first term to the second.
struct Explanation {
  enum class Kind : uint8_t {
    Rule,     // also a merge by the analysis ("analysis") or by the e-graph's owner ("input")
    Commute,  // swaps the children of a commutative node
    Repeat,   // the steps [first, last) once more, on another copy of the subterm; so sharing keeps the chain short
  };
  struct Step {
    Kind kind;
    std::string rule;
    bool forward = true;  // whether `before` is the rule's left side
    TermId before;        // the subterm that is replaced
    TermId after;
    uint32_t place = 0;  // where it is
    uint32_t first = 0;
    uint32_t last = 0;
  };
  // Child number `child` of the subterm at place `parent`. Place 0 is the whole term.
  struct Place {
    uint32_t parent = 0;
    uint32_t child = 0;
  };

  std::vector<Step> steps;
  std::vector<Place> places;

  // The child numbers that lead from the root to a step's subterm.
  std::vector<uint32_t> path(const Step& step) const;
  // The names of the rules used, in order of first use.
  std::vector<std::string> rules() const;
};

// All of these need `EGraph::record_proofs`.

// The terms that first made these classes, whatever they were merged with later. Pass the ids as `add` returned them.
std::vector<TermId> original_terms(const EGraph& egraph, std::span<const ClassId> classes, TermDag& terms);

// Adds the steps' subterms to `terms`. The e-graph must be rebuilt. Throws Error unless it holds both terms in one
// class.
Explanation explain(EGraph& egraph, TermDag& terms, TermId from, TermId to);

// The rules that show each of `from` equal to its counterpart in `to`, in order of first use. Shared work is done once.
std::vector<std::string> rules_needed(EGraph& egraph, TermDag& terms, std::span<const TermId> from,
                                      std::span<const TermId> to);

}  // namespace satura
