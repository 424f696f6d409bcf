#include <algorithm>
#include <map>
#include <random>
#include <set>

#include "engine/egraph/egraph.hpp"
#include "tests/support/property.hpp"

namespace satura {
namespace {

constexpr OpId kUnordered{0};

// Congruence closure by definition: label the terms, and relabel until alike terms have one label.
class NaiveClosure {
 public:
  struct Term {
    OpId op;
    uint32_t payload;
    std::vector<size_t> children;
  };
  using Signature = std::tuple<OpId, uint32_t, std::vector<size_t>>;

  void add(Term term) {
    labels.push_back(terms.size());
    terms.push_back(std::move(term));
  }
  void merge(size_t a, size_t b) { std::replace(labels.begin(), labels.end(), size_t{labels[a]}, size_t{labels[b]}); }

  // Returns the number of distinct nodes.
  size_t close() {
    while (true) {
      const std::vector<size_t> before = labels;
      std::map<Signature, size_t> seen;
      for (size_t i = 0; i < terms.size(); ++i) merge(i, seen.emplace(signature(terms[i]), i).first->second);
      if (labels == before) return seen.size();
    }
  }

  std::vector<Term> terms;
  std::vector<size_t> labels;

 private:
  Signature signature(const Term& term) const {
    std::vector<size_t> children;
    children.reserve(term.children.size());
    for (const size_t child : term.children) children.push_back(labels[child]);
    if (term.op == kUnordered && children.size() == 2) std::sort(children.begin(), children.end());
    return {term.op, term.payload, children};
  }
};

void require_invariants(const EGraph& egraph) {
  std::map<ClassId, std::multiset<NodeId>> members;
  std::map<ClassId, std::multiset<NodeId>> parents;
  size_t nodes = 0;
  for (const NodeId node : egraph.nodes()) {
    ++nodes;
    RC_ASSERT(egraph.lookup(egraph.op(node), egraph.payload(node), egraph.children(node)) == node);
    members[egraph.class_of(node)].insert(node);
    for (const ClassId child : egraph.children(node)) {
      RC_ASSERT(egraph.find(child) == child);
      parents[child].insert(node);
    }
  }
  RC_ASSERT(nodes == egraph.node_count());
  RC_ASSERT(members.size() == egraph.class_count());
  for (const ClassId id : egraph.classes()) {
    RC_ASSERT(members.contains(id));
    RC_ASSERT(std::multiset(egraph.nodes(id).begin(), egraph.nodes(id).end()) == members[id]);
    RC_ASSERT(std::multiset(egraph.parents(id).begin(), egraph.parents(id).end()) == parents[id]);
  }
}

// Makes the same random changes to an e-graph and to the naive closure.
class Twins {
 public:
  explicit Twins(unsigned seed) : random_(seed) { egraph_.declare_commutative(kUnordered); }

  void change() {
    const size_t choice = below(10);
    if (choice < 7 || classes_.size() < 4) {
      add(choice == 0);
    } else if (choice < 9) {
      const size_t a = below(classes_.size());
      const size_t b = below(classes_.size());
      egraph_.merge(classes_[a], classes_[b]);
      naive_.merge(a, b);
    } else {
      compare();
    }
  }

  void compare() {
    egraph_.rebuild();
    RC_ASSERT(egraph_.node_count() == naive_.close());
    RC_ASSERT(egraph_.class_count() == std::set(naive_.labels.begin(), naive_.labels.end()).size());
    for (size_t i = 0; i < classes_.size(); ++i) {
      RC_ASSERT(egraph_.find(classes_[i]) == egraph_.find(classes_[naive_.labels[i]]));
    }
    require_invariants(egraph_);
  }

 private:
  size_t below(size_t bound) { return random_() % bound; }

  // In bulk, it adds a few nodes of one form, and puts some of them straight into a class.
  void add(bool in_bulk) {
    constexpr size_t kArities[] = {0, 0, 1, 1, 2, 2, 2, 3, 20};
    const size_t known = classes_.size();
    const size_t arity = known == 0 ? 0 : kArities[below(std::size(kArities))];
    const auto op = static_cast<OpId>(below(2));
    const auto payload = static_cast<uint32_t>(below(arity == 0 ? 12 : 2));
    std::vector<ClassId> children;
    std::vector<ClassId> results(in_bulk ? 3 : 1, kNoClass);
    for (ClassId& result : results) {
      NaiveClosure::Term term{op, payload, {}};
      for (size_t i = 0; i < arity; ++i) {
        term.children.push_back(below(arity > 3 ? std::min<size_t>(known, 2) : known));
        children.push_back(classes_[term.children.back()]);
      }
      naive_.add(term);
      if (!in_bulk || known == 0 || below(2) == 0) continue;
      const size_t target = below(known);
      result = classes_[target];
      naive_.merge(naive_.terms.size() - 1, target);
    }
    if (in_bulk) {
      egraph_.add_many(op, payload, arity, children, results);
    } else {
      results[0] = egraph_.add(op, payload, children);
    }
    classes_.insert(classes_.end(), results.begin(), results.end());
  }

  std::mt19937 random_;
  EGraph egraph_;
  NaiveClosure naive_;
  std::vector<ClassId> classes_;
};

TEST_CASE("random adds and merges give the congruence closure") {
  testing::check_property(150, [](unsigned seed) {
    Twins twins(seed);
    for (int i = 0; i < 100; ++i) twins.change();
    twins.compare();
  });
}

TEST_CASE("a commutative node is found in either order and keeps the first") {
  EGraph egraph;
  egraph.declare_commutative(kUnordered);
  const ClassId a = egraph.add(OpId{1});
  const ClassId b = egraph.add(OpId{2});
  const ClassId sum = egraph.add(kUnordered, 0, {b, a});
  CHECK(egraph.add(kUnordered, 0, {a, b}) == sum);
  CHECK(egraph.children(*egraph.nodes(sum).begin())[0] == b);
  CHECK(egraph.add(kUnordered, 0, {a, b, a}) != egraph.add(kUnordered, 0, {b, a, a}));
  CHECK(egraph.add(kUnordered, 1, {a, b}) != sum);
  CHECK_THROWS_AS(egraph.declare_commutative(OpId{1}), std::logic_error);
}

TEST_CASE("a wide node is rehashed once, however long the cascade under it") {
  constexpr size_t kLength = 200'000;
  EGraph egraph;
  std::vector<ClassId> chains[2];
  ClassId wide[2];
  for (uint32_t side = 0; side < 2; ++side) {
    chains[side].push_back(egraph.add(OpId{0}, side));
    while (chains[side].size() < kLength) chains[side].push_back(egraph.add(OpId{1}, 0, {chains[side].back()}));
    wide[side] = egraph.add(OpId{2}, 0, chains[side]);
  }
  egraph.merge(chains[0][0], chains[1][0]);
  CHECK(egraph.rebuild() <= 3 * kLength);
  CHECK(egraph.find(wide[0]) == egraph.find(wide[1]));
  CHECK(egraph.class_count() == kLength + 1);
}

TEST_CASE("merging into a class with many parents leaves those parents alone") {
  EGraph egraph;
  const ClassId small = egraph.add(OpId{0}, 0);
  const ClassId hub = egraph.add(OpId{0}, 1);
  for (uint32_t i = 0; i < 100'000; ++i) egraph.add(OpId{1}, i, {hub});
  egraph.add(OpId{1}, 7, {small});
  egraph.merge(small, hub);
  CHECK(egraph.rebuild() == 1);
  CHECK(egraph.find(small) == hub);
}

TEST_CASE("walks survive adds") {
  EGraph egraph;
  const ClassId leaf = egraph.add(OpId{0});
  for (uint32_t i = 0; i < 3; ++i) egraph.add(OpId{1}, i, {leaf});
  std::vector<uint32_t> seen;
  for (const NodeId parent : egraph.parents(leaf)) {
    for (uint32_t i = 0; i < 1000; ++i) egraph.add(OpId{2}, i + 1000 * seen.size(), egraph.children(parent));
    seen.push_back(egraph.payload(parent));
  }
  CHECK(seen == std::vector<uint32_t>{0, 1, 2});
}

}  // namespace
}  // namespace satura
