#pragma once

#include <string>

namespace satura {

// One page, which needs no other file and no network, for exploring an e-graph in the egraph-serialize format.
// It need not be Satura's, nor have roots. Throws Error if it is malformed.
std::string view_html(std::string dump_text);

}  // namespace satura
