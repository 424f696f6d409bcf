#pragma once

#include "extract/extractors/decompose.hpp"

namespace satura::extraction {

// Solves every part and adopts the choices: small parts exactly, the others by local search from the greedy choice.
// `hint` is a choice for the whole problem, or empty. Returns the parts that are not known to be optimal.
std::vector<uint32_t> search_parts(Decomposition& parts, const Choice& hint, uint64_t seed, Deadline& deadline);

}  // namespace satura::extraction
