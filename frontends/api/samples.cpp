#include "frontends/api/samples.hpp"

#include <algorithm>
#include <set>

#include "engine/ir/error.hpp"
#include "engine/ir/sampling.hpp"
#include "engine/ir/transform.hpp"

namespace satura {
namespace {

bool accepts_shapes(const Graph& graph, const InputShapes& shapes) try {
  with_shapes(graph, shapes);
  return true;
} catch (const Error&) {
  return false;
}

// The sizes that an operator might ask of a symbol, least first. 1 comes last, since it would hide a mix of axes.
std::vector<Dim> likely_sizes(const Graph& graph) {
  std::set<Dim> sizes = {2, 3, 4, 6, 8, 12, 16, 32, 64, 128, 256};
  for (const Value& value : graph.values()) {
    for (const Dim dim : value.info.type.shape.value_or(Shape())) {
      if (dim > 1) sizes.insert(dim);
    }
  }
  std::vector<Dim> ordered(sizes.begin(), sizes.end());
  ordered.push_back(1);
  return ordered;
}

// Gives one symbol after another a size, and backs up where shape inference objects.
class SizeSearch {
 public:
  explicit SizeSearch(const Graph& graph) : graph_(graph), sizes_(likely_sizes(graph)) {
    std::map<Dim, size_t> numbers;
    for (const ValueId id : graph.inputs()) {
      const std::optional<Shape>& declared = graph.type(id).shape;
      if (!declared) continue;
      for (Dim& dim : shapes_[graph[id].name] = *declared) {
        if (!is_symbol(dim)) continue;
        const size_t number =
            dim == kUnknownDim ? symbols_.size() : numbers.emplace(dim, symbols_.size()).first->second;
        if (number == symbols_.size()) symbols_.push_back({dim});
        symbols_[number].places.push_back(&dim);
      }
    }
  }

  std::optional<InputShapes> run() && {
    constexpr size_t kMostValuesInferred = 2'000'000;
    size_t tries_left = sizes_.size() + kMostValuesInferred / graph_.values().size();
    for (size_t at = 0; at < symbols_.size();) {
      Symbol& symbol = symbols_[at];
      if (symbol.tried > sizes_.size()) {
        symbol.set(symbol.dim);
        symbol.tried = 0;
        if (at-- == 0) return std::nullopt;
        continue;
      }
      if (tries_left-- == 0) return std::nullopt;
      // Neighbours differ where they may.
      symbol.set(symbol.tried == 0 ? static_cast<Dim>(2 + at % 3) : sizes_[symbol.tried - 1]);
      ++symbol.tried;
      if (accepts_shapes(graph_, shapes_)) ++at;
    }
    return std::move(shapes_);
  }

 private:
  struct Symbol {
    void set(Dim size) const {
      for (Dim* place : places) *place = size;
    }

    Dim dim;
    std::vector<Dim*> places;  // in `shapes_`
    size_t tried = 0;
  };

  const Graph& graph_;
  std::vector<Dim> sizes_;
  InputShapes shapes_;
  std::vector<Symbol> symbols_;
};

}  // namespace

Feeds fitting_feeds(const Graph& graph, uint64_t seed, const Feeds& given) {
  Feeds feeds = sample_feeds(graph, seed, given);
  InputShapes drawn;
  for (const ValueId id : graph.inputs()) {
    const auto fed = feeds.find(graph[id].name);
    if (fed != feeds.end() && !graph.type(id).is_static() && !given.contains(fed->first)) {
      drawn.emplace(fed->first, fed->second.shape());
    }
  }
  if (drawn.empty()) return feeds;
  const Graph open = specialize(without_dead_code(graph), given);
  if (accepts_shapes(open, drawn)) return feeds;
  const std::optional<InputShapes> found = SizeSearch(open).run();
  return found ? sample_feeds(with_shapes(open, *found), seed, given) : feeds;
}

}  // namespace satura
