#pragma once

#include <optional>

#include "engine/ir/interpreter.hpp"
#include "engine/ir/math_level.hpp"

namespace satura::checking {

// A graph that has run.
struct Run {
  const Graph& graph;
  const Feeds& feeds;
  std::span<const Tensor> outputs;
};

struct Agreement {
  int64_t compared = 0;              // elements that the level did not leave free
  std::optional<std::string> fault;  // as in "element 3 changes from 1 to 2"
};

// Whether the output `after` is what a rewrite at `level` may make of the output `before`.
//
// How far rounding may move an element is measured: the graph runs again with noise of a few last places on every
// number that is rounded. So the tolerance is wide only where the expression is ill-conditioned.
Agreement compare_outputs(const Run& run, size_t before, size_t after, MathLevel level);

}  // namespace satura::checking
