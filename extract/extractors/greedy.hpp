#pragma once

#include "extract/extractors/deadline.hpp"
#include "extract/extractors/topology.hpp"

namespace satura::extraction {

// The cheapest DAG of a few bottom-up passes, in which a class's cost is split among its expected users ("area flow"
// in technology mapping). One pass favours the nodes of `hint`, which may be empty or incomplete.
// The result has a node for every class that has a finite term.
Choice flow_choice(const Topology& topology, const Choice& hint, Deadline& deadline);

// That choice, and then the local moves that pay at once.
Choice greedy_choice(const Topology& topology, const Choice& hint, Deadline& deadline);

}  // namespace satura::extraction
