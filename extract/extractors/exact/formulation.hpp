#pragma once

#include "extract/extractors/deadline.hpp"
#include "extract/extractors/exact/program.hpp"
#include "extract/extractors/topology.hpp"

// A pruned problem as an integer program: a variable for each node, then one for each class. Nothing in it forbids
// cycles at first. That is left to rows added on demand, each for a "zone" of classes: a choice that reaches a class of
// the zone has a lowest class in it, and so uses a node of the zone that has no child in the zone.
namespace satura::extraction {

// `costs` has one for each node.
Program formulate(const Topology& topology, std::vector<double> costs);

// Adds rows for the zones of the LM-cut heuristic from planning, and returns its lower bound. No cost may be negative.
double add_landmark_rows(const Topology& topology, Program& program, Deadline deadline);
// Adds rows for zones that the fractional `values` violate, as far as a greedy search finds them. Returns how many.
int add_zone_rows(const Topology& topology, std::span<const double> values, Program& program);
// Adds a row against each cycle of `choice`, whether or not the roots reach it. Returns how many.
int add_cycle_rows(const Topology& topology, const Choice& choice, Program& program);

}  // namespace satura::extraction
