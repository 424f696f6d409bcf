#pragma once

#include "frontends/api/program.hpp"

namespace satura {

// Seconds for one run of each call, from about `seconds` of timing each, in turns. `may_go_on` is asked before each
// turn, with the number of the round from 0. Empty if it says no before one round is complete.
std::vector<double> time_side_by_side(std::span<Call* const> calls, double seconds,
                                      const std::function<bool(size_t round)>& may_go_on);

}  // namespace satura
