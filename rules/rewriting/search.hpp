#pragma once

#include <functional>

#include "rules/rewriting/plan.hpp"

namespace satura::matching {

// Receives some matches, one after another, and returns whether to go on. It is also called with none, every so often,
// so that a long search without a match can be stopped.
using MatchSink = std::function<bool(std::span<const uint32_t> matches)>;

// Runs a plan with its first loop confined to the rows [first, end). False if the sink stopped it.
bool search(const Plan& plan, uint32_t first, uint32_t end, const MatchSink& sink);

}  // namespace satura::matching
