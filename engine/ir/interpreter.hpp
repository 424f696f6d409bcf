#pragma once

#include <map>
#include <string>
#include <vector>

#include "engine/ir/graph.hpp"

namespace satura {

// Values of inputs and parameters, by name.
using Feeds = std::map<std::string, Tensor, std::less<>>;

// The reference interpreter: evaluates each node in turn, plainly. It is the oracle for rules and kernels.
// A parameter, or an input with a default, need not be fed. Throws Error.
std::vector<Tensor> interpret(const Graph& graph, const Feeds& feeds);

}  // namespace satura
