#pragma once

#include "engine/ir/graph.hpp"

namespace satura {

struct PackedGraph {
  // A declared parameter's elements lie in a row in one packed parameter.
  struct Place {
    uint32_t parameter = 0;  // an index into graph.parameters()
    int64_t offset = 0;
  };

  Graph graph;
  std::vector<Place> places;  // for each parameter of the original, in order
};

// Makes one parameter of each Array of parameters, so that a matrix of scalar weights is assembled once and not on
// every call. A parameter that stands in several Arrays lives in one, and the others gather it from there.
PackedGraph pack_parameters(const Graph& graph);

}  // namespace satura
