#pragma once

// The two sides of an applied match as concrete terms, so that a proof can show the one rewritten to the other.

#include "engine/egraph/proofs.hpp"
#include "rules/rewriting/rewrite.hpp"

namespace satura::matching {

// One for each part of the left side, and then some for the terms under its any-arity nodes.
std::vector<WitnessId> left_witnesses(EGraph& egraph, const Pattern& left, const Match& match,
                                      std::span<const NodeId> premises);

// Root number `root` of a plain right side, whose parts were added as `nodes`.
WitnessId right_witness(EGraph& egraph, const Rewrite& rewrite, std::span<const WitnessId> left,
                        std::span<const NodeId> nodes, size_t root);

// An action's `result`, pieced together from the left side and from the `trail` of nodes that the action added.
WitnessId traced_witness(EGraph& egraph, std::span<const WitnessId> left, std::span<const NodeId> trail,
                         ClassId result);

}  // namespace satura::matching
