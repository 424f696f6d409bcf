#pragma once

#include "engine/ir/interpreter.hpp"
#include "rules/check/elements.hpp"

namespace satura::testing {

struct RandomGraph {
  Graph graph;
  std::vector<Feeds> runs;  // the later ones give symbols other sizes, at which the graph need not run
};

// A few steps, each on an earlier value: the left side of a library rule, any operator, a layer written in scalars, a
// Split or a side effect. It has at least one output.
RandomGraph draw_graph(checking::Choices& choices, checking::Magnitudes magnitudes);

}  // namespace satura::testing
