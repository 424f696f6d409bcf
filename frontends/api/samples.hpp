#pragma once

#include "engine/ir/interpreter.hpp"

namespace satura {

// As `sample_feeds`, but with sizes for the symbolic dimensions that the graph's operators accept, as when two symbols
// must be equal or an image must hold a window. If it finds none, the sizes are those of `sample_feeds`.
Feeds fitting_feeds(const Graph& graph, uint64_t seed, const Feeds& given = {});

}  // namespace satura
