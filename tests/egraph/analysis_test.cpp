#include <algorithm>
#include <random>

#include "engine/egraph/cheapest.hpp"
#include "tests/support/property.hpp"

namespace satura {
namespace {

// The size of each class's smallest term. It refuses the payload 99, and to merge two classes that were both founded
// with a payload above 99.
class SmallestSize : public Analysis {
 public:
  void make(const EGraph& egraph, ClassId id, NodeId node) override {
    if (egraph.payload(node) == 99) throw std::runtime_error("refused");
    REQUIRE(index_of(id) == sizes.size());
    sizes.push_back(size_of(egraph, node));
    distinct_.push_back(egraph.payload(node) > 99);
  }
  Learned join(const EGraph& /*egraph*/, ClassId kept, ClassId absorbed) override {
    if (distinct_[index_of(kept)] && distinct_[index_of(absorbed)]) throw std::runtime_error("contradiction");
    const double other = sizes[index_of(absorbed)];
    const Learned learned{other < sizes[index_of(kept)], sizes[index_of(kept)] < other};
    lower(kept, other);
    return learned;
  }
  bool remake(const EGraph& egraph, ClassId id, NodeId node) override { return lower(id, size_of(egraph, node)); }

  std::vector<double> sizes;

 private:
  double size_of(const EGraph& egraph, NodeId node) const {
    double size = 1;
    for (const ClassId child : egraph.children(node)) size += sizes[index_of(egraph.find(child))];
    return size;
  }
  bool lower(ClassId id, double size) {
    const bool lowers = size < sizes[index_of(id)];
    if (lowers) sizes[index_of(id)] = size;
    return lowers;
  }

  std::vector<bool> distinct_;
};

TEST_CASE("an analysis reaches the fixpoint that extraction finds by other means") {
  testing::check_property(150, [](unsigned seed) {
    std::mt19937 random(seed);
    SmallestSize analysis;
    EGraph egraph(&analysis);
    std::vector<ClassId> classes{egraph.add(OpId{0}), egraph.add(OpId{1})};
    const auto any_class = [&] { return classes[random() % classes.size()]; };
    for (int i = 0; i < 80; ++i) {
      std::vector<ClassId> children(random() % 16 == 0 ? 17 : 1 + random() % 2);
      std::generate(children.begin(), children.end(), any_class);
      classes.push_back(egraph.add(static_cast<OpId>(random() % 3), 0, children));
      if (random() % 6 == 0) egraph.merge(any_class(), any_class());
      if (random() % 20 == 0) egraph.rebuild();
    }
    egraph.rebuild();
    TermDag terms;
    const std::vector<TermId> smallest = cheapest_terms(egraph, classes, terms);
    std::vector<double> sizes;
    for (uint32_t term = 0; term < terms.size(); ++term) {
      double size = 1;
      for (const TermId child : terms.children(TermId{term})) size += sizes[index_of(child)];
      sizes.push_back(size);
    }
    const std::vector<ClassId> found = add_terms(egraph, terms);
    for (size_t i = 0; i < classes.size(); ++i) {
      RC_ASSERT(found[index_of(smallest[i])] == egraph.find(classes[i]));
      RC_ASSERT(sizes[index_of(smallest[i])] == analysis.sizes[index_of(egraph.find(classes[i]))]);
    }
  });
}

TEST_CASE("what an analysis refuses leaves the e-graph as it was") {
  SmallestSize analysis;
  EGraph egraph(&analysis);
  const ClassId a = egraph.add(OpId{0}, 100);
  CHECK_THROWS_WITH(egraph.add(OpId{1}, 99, {a}), "refused");
  const ClassId b = egraph.add(OpId{0}, 101);
  CHECK_THROWS_WITH(egraph.merge(a, b), "contradiction");
  egraph.rebuild();
  CHECK(egraph.node_bound() == 2);
  CHECK(egraph.class_count() == 2);
  CHECK(egraph.parents(a).empty());
}

TEST_CASE("a change of facts marks the nodes of the class and its parents, and no others") {
  SmallestSize analysis;
  EGraph egraph(&analysis);
  const ClassId leaf = egraph.add(OpId{0});
  const ClassId big = egraph.add(OpId{1}, 0, {leaf, leaf});
  const ClassId parent = egraph.add(OpId{2}, 0, {big});
  egraph.add(OpId{3}, 0, {parent});
  egraph.add(OpId{4}, 0, {leaf});
  egraph.rebuild();
  egraph.take_changes();
  egraph.merge(big, egraph.add(OpId{5}));
  egraph.rebuild();
  EGraph::Changes changes = egraph.take_changes();
  std::sort(changes.nodes.begin(), changes.nodes.end());
  CHECK(changes.nodes == std::vector{NodeId{1}, NodeId{2}, NodeId{3}});
  CHECK(changes.first_new == 5);
}

TEST_CASE("extraction takes a user's costs, and no cycle even where it is free") {
  EGraph egraph;
  const ClassId dear = egraph.add(OpId{0});
  egraph.merge(dear, egraph.add(OpId{1}, 0, {dear}));
  egraph.merge(dear, egraph.add(OpId{2}, 0, {egraph.add(OpId{3})}));
  egraph.rebuild();
  const auto cost = [&](NodeId node, std::span<const double> children) {
    constexpr double kOwn[] = {10, 0, 1, 1};
    return kOwn[index_of(egraph.op(node))] + (children.empty() ? 0 : children[0]);
  };
  TermDag terms;
  CHECK(terms.op(cheapest_terms(egraph, std::span(&dear, 1), terms, cost)[0]) == OpId{2});
}

}  // namespace
}  // namespace satura
