#pragma once

#include <functional>
#include <span>
#include <vector>

#include "engine/egraph/hashcons.hpp"

namespace satura {

class EGraph;

enum class TermId : uint32_t {};
inline constexpr TermId kNoTerm{UINT32_MAX};
constexpr size_t index_of(TermId id) { return static_cast<size_t>(id); }

// Terms that share their subterms. Equal terms have equal ids, and a term's id is above its children's.
class TermDag {
 public:
  // `children` must not point into this DAG.
  TermId add(OpId op, uint32_t payload = 0, std::span<const TermId> children = {});

  size_t size() const { return terms_.size(); }
  OpId op(TermId term) const { return terms_[index_of(term)].op; }
  uint32_t payload(TermId term) const { return terms_[index_of(term)].payload; }
  // Valid until the next `add`.
  std::span<const TermId> children(TermId term) const {
    return std::span(children_).subspan(terms_[index_of(term)].first_child, terms_[index_of(term)].arity);
  }

 private:
  struct Record {
    OpId op;
    uint32_t payload;
    uint32_t first_child;
    uint32_t arity;
  };

  std::vector<Record> terms_;
  std::vector<TermId> children_;
  Hashcons<TermId> hashcons_;
};

// `term` with `replacement` where the child numbers of `path` lead.
TermId replace_subterm(TermDag& terms, TermId term, std::span<const uint32_t> path, TermId replacement);

// Adds every term of the DAG to the e-graph, and returns their classes by TermId.
std::vector<ClassId> add_terms(EGraph& egraph, const TermDag& terms);

// The terms that result from taking the node `choose(c)` in each class c under `roots`. The choice must have no cycle.
std::vector<TermId> chosen_terms(const EGraph& egraph, std::span<const ClassId> roots,
                                 const std::function<NodeId(ClassId)>& choose, TermDag& terms);

}  // namespace satura
