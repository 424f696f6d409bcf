#pragma once

#include "extract/extractors/topology.hpp"

namespace satura::extraction {

// The cheapest DAG of a few bottom-up passes, in which a class's cost is split among its expected users ("area flow"
// in technology mapping). One pass favours the nodes of `hint`, which may be empty or incomplete.
Choice greedy_choice(const Topology& topology, const Choice& hint);

}  // namespace satura::extraction
